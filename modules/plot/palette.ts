import type { Field } from "../data/table.ts";
import { type FigureSettings, getOwnProperty } from "./settings.ts";

/** Paul Tol's bright, vibrant and muted color schemes, which are colorblind-safe. */
const CATEGORICAL_COLORS = [
  ...["#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#EE7733", "#332288", "#009988", "#BBBBBB"],
  ...["#CC3311", "#999933", "#AA4499", "#882255", "#44AA99", "#DDCC77", "#117733", "#CC6677", "#0077BB", "#555555"],
];
export const DEFAULT_SERIES_COLOR = "#667788";
export const MAX_SERIES_COUNT = 60;
export const RED_COLOR_RAMP = ["#ffffff", "#fdd9b5", "#f59053", "#d1402a", "#7f0a14"];
export const VIRIDIS_COLOR_RAMP = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"];

/** Returns the red, green and blue components, from 0 to 255, of a `#rgb` or `#rrggbb` color. */
export function parseHexColor(color: string): number[] {
  const digits = color.length === 4 ? color.replace(/\w/g, "$&$&") : color;
  return [1, 3, 5].map((start) => Number.parseInt(digits.slice(start, start + 2), 16));
}

function formatHexColor(channels: readonly number[]): string {
  return `#${channels.map((channel) => Math.round(channel).toString(16).padStart(2, "0")).join("")}`;
}

/** Interpolates linearly in RGB between the evenly spaced `stops`. `fraction` is clamped to the range 0 to 1. */
export function interpolateColor(stops: readonly string[], fraction: number): string {
  const position = Math.min(Math.max(fraction, 0), 1) * (stops.length - 1);
  const lowerIndex = Math.min(Math.floor(position), stops.length - 2);
  const [from, to] = [parseHexColor(stops[lowerIndex]), parseHexColor(stops[lowerIndex + 1])];
  return formatHexColor(from.map((channel, index) => channel + (to[index] - channel) * (position - lowerIndex)));
}

export type Palette = (column: string, value: Field) => string;

/**
 * Creates a palette that always returns the same color for the same column and value. `userColors` take precedence, and
 * every other value is assigned an unused color until the available colors are exhausted.
 */
export function createPalette(userColors: FigureSettings["colors"]): Palette {
  const reserved = new Set(
    Object.values(userColors).flatMap((colors) => Object.values(colors).map((color) => color.toUpperCase())),
  );
  const unreserved = CATEGORICAL_COLORS.filter((color) => !reserved.has(color));
  const tints = ["#ffffff", "#000000"].flatMap((tint) =>
    CATEGORICAL_COLORS.map((color) => interpolateColor([color, tint], 0.45)),
  );
  const availableColors = [...unreserved, ...tints];
  const assignedColors = new Map<string, string>();
  return (column, value) => {
    const key = JSON.stringify([column, value]);
    const color = getOwnProperty(getOwnProperty(userColors, column), String(value)) ?? assignedColors.get(key);
    if (color) return color;
    assignedColors.set(key, availableColors[assignedColors.size % availableColors.length]);
    return availableColors[(assignedColors.size - 1) % availableColors.length];
  };
}
