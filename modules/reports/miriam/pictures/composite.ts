import type { Image, Window } from "../../../data/image.ts";
import type { Panel } from "../../../data/panel.ts";
import { matchPanel } from "../../../data/panel-match.ts";
import { parseHexColor } from "../../../plot/palette.ts";
import { readContrastStretchedChannel } from "../../../plot/pictures/crop.ts";
import type { Tile } from "../../../plot/pictures/tiles.ts";

export const [RED, GREEN, BLUE, WHITE, GRAY] = ["#E8352B", "#2FB344", "#2B5BFF", "#FFFFFF", "#555555"];
export const [MAGENTA, LIME, YELLOW] = ["#FF00FF", "#00FF00", "#FFD21F"];

/**
 * A layer's legend name, its color, and its weight at each pixel, from 0 to 1. A layer whose `name` is empty has no
 * legend entry.
 */
export type ColorLayer = readonly [name: string, color: string, weights: ArrayLike<number>];
type Composite = Pick<Tile, "brightness" | "keys">;

function compositeLayers(
  layers: readonly ColorLayer[],
  blend: (backdrop: number, color: number, weight: number) => number,
): Composite {
  const brightness = [0, 1, 2].map((channel) =>
    layers.reduce((backdrop, [, color, weights]) => {
      const level = parseHexColor(color)[channel] / 255;
      return backdrop.map((value, pixel) => blend(value, level, Math.min(weights[pixel], 1)));
    }, new Float64Array(layers[0][2].length)),
  );
  const legend = layers.flatMap(([name, color]) => (name ? [[name, color] as const] : []));
  return { brightness, keys: legend.length > 0 ? legend : undefined };
}

/** Composites `layers` by additive blending, clamping each channel to 1. */
export const blendLayersAdditively = (...layers: ColorLayer[]) =>
  compositeLayers(layers, (backdrop, color, weight) => Math.min(backdrop + color * weight, 1));

/** Composites `layers` from back to front with the alpha "over" operator, using each layer's weights as its alpha. */
export const alphaBlendLayers = (...layers: ColorLayer[]) =>
  compositeLayers(layers, (backdrop, color, weight) => backdrop + (color - backdrop) * weight);

/**
 * Returns the per-pixel maximum of the contrast-stretched channels with `role`. `names` is empty if no channel has
 * `role`.
 */
export function readStainByRole(image: Image, panel: Panel | undefined, role: "nuclear" | "membrane", crop: Window) {
  const channels = matchPanel(image, panel).filter((channel) => channel.role === role);
  const values = channels
    .map(({ index }) => readContrastStretchedChannel(image, index, crop).values)
    .reduce(
      (maxima, plane) => maxima.map((value, pixel) => Math.max(value, plane[pixel])),
      new Float64Array(crop.width * crop.height),
    );
  return { names: channels.map(({ name }) => name).join(", "), values };
}

/**
 * Composites the membrane stains in gray and the nuclear stains in blue. If no channel has either role, the first
 * channel is drawn in white.
 */
export function compositeStains(image: Image, panel: Panel | undefined, crop: Window, brightnessFactor = 1): Composite {
  const [membrane, nuclear] = (["membrane", "nuclear"] as const).map((role) =>
    readStainByRole(image, panel, role, crop),
  );
  const scaleBrightness = (values: Float64Array) => values.map((value) => brightnessFactor * value);
  const layers = [
    ...(membrane.names ? [["Membrane stain", "#DDDDDD", scaleBrightness(membrane.values)] as const] : []),
    ...(nuclear.names ? [["Nuclear stain", BLUE, scaleBrightness(nuclear.values)] as const] : []),
  ];
  if (layers.length > 0) return blendLayersAdditively(...layers);
  const [{ name, index }] = matchPanel(image, panel);
  return blendLayersAdditively([name, WHITE, scaleBrightness(readContrastStretchedChannel(image, index, crop).values)]);
}
