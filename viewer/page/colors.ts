import { interpolateViridis } from "d3-scale-chromatic";

/** Category colors that are distinct on a dark background. The first eight differ in lightness as well as in hue. */
const CATEGORY_COLORS = [
  ...["#ffb000", "#4cc9f0", "#ff5c8a", "#7ae582", "#b388ff", "#fff275", "#ff7b3a", "#2ec4b6", "#6c8cff", "#f4a6d7"],
  ...["#b5d334", "#d9a679", "#e040fb", "#a8dadc", "#e5484d", "#3fa34d", "#c9c2ff", "#a68a00", "#0096c7", "#ffd6a5"],
];
export const CHANNEL_COLORS = {
  nuclear: "#3d6bff",
  markers: ["#00e060", "#ff40d0", "#ffd000", "#00e0ff", "#ff5030", "#ffffff"],
};
export const HIGHLIGHT_COLORS = {
  primary: "#ffb000",
  secondary: "#4cc9f0",
  both: "#ffffff",
  lost: "#ff5c5c",
  neutral: "#8b93a1",
  muted: "#4a505c",
};
export const COMPARISON_COLOR = "#ffffff";

export const getCategoryColor = (index: number) => CATEGORY_COLORS[index % CATEGORY_COLORS.length];

/** The colors of a continuous scale from low to high. Viridis's darkest tenth is omitted, as it vanishes on black. */
export const RAMP_COLORS = Array.from({ length: 64 }, (_, index) => interpolateViridis(0.1 + (0.9 * index) / 63));

/** Returns the red, green and blue bytes of `#rrggbb`. */
export function parseColor(color: string): [red: number, green: number, blue: number] {
  const value = Number.parseInt(color.slice(1), 16);
  return [value >> 16, (value >> 8) & 255, value & 255];
}

/** Returns a color as one little-endian RGBA pixel of an `ImageData`. `opacity` is from 0 to 1. */
export function packColor(color: string, opacity = 1): number {
  const [red, green, blue] = parseColor(color);
  return ((Math.round(255 * opacity) << 24) | (blue << 16) | (green << 8) | red) >>> 0;
}
