import { type Attempt, optional, type Parallel, Type } from "../../../engine/module/index.ts";
import type { Image, ImageHeader, Size } from "../../data/image.ts";
import type { Network } from "../../data/network.ts";
import type { Panel } from "../../data/panel.ts";
import { matchPanel, matchPanelSketch } from "../../data/panel-match.ts";
import { pixelSizeParam } from "../../data/pixel-scale.ts";
import { image } from "../../ports/image.type.ts";
import { network } from "../../ports/network.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { computeZoom, estimateNucleusDiameter } from "./estimate-zoom.ts";
import { computeWorkingSize, Predictor, splitIntoSpans } from "./predictor.ts";
import { loadPretrainedNetwork } from "./pretrained.ts";
import { assertNuclearChannel, StainReader } from "./stains.ts";
import { CellTracer, type Segmentation } from "./trace-cells.ts";
import { dropUnstainedNuclei } from "./unstained-nuclei.ts";

/** The inputs and parameters of each module that applies the network to an image. */
export const SEGMENTER_INPUTS = { image, panel: optional(panel), network: optional(network) };
export const SEGMENTER_PARAMS = {
  pixel_size: pixelSizeParam,
  nucleus_diameter: Type.Optional(
    Type.Number({
      minimum: 3,
      maximum: 120,
      description: "The typical diameter of a nucleus, in pixels. By default, it is estimated from the image.",
    }),
  ),
};

/** Tracing a band takes 20 bytes per pixel, so the bands of a very wide image have fewer rows than a tile. */
const [MAX_BAND_PIXELS, MIN_BAND_HEIGHT] = [2 ** 25, 256];

interface SegmenterArguments {
  readonly image: Image;
  readonly panel?: Panel;
  readonly network?: Network;
  readonly pixel_size?: number;
  readonly nucleus_diameter?: number;
}

/** An image that is normalized and scaled for the network. */
export interface Segmenter {
  readonly stains: StainReader;
  readonly predictor: Predictor;
  /** The ratio of `size` to the image's size, before rounding. */
  readonly zoom: number;
  readonly size: Size;
}

/** Runs the checks of `createSegmenter` that need no pixels. */
export function validateSegmenterInputs(
  sketches: { image: ImageHeader | null; panel?: Panel | null },
  attempt: Attempt,
): void {
  const channels = attempt(() => matchPanelSketch(sketches.image, sketches.panel));
  if (channels) attempt(() => assertNuclearChannel(channels));
}

export function createSegmenter(args: SegmenterArguments, parallel: Parallel, maxTileSide?: number): Segmenter {
  const { image, panel, network, pixel_size = image.pixelSize, nucleus_diameter } = args;
  const stains = new StainReader(image, matchPanel(image, panel));
  // The pretrained network always sets the scale, so that a fine-tuned one is applied at the scale of its training.
  const predictor = new Predictor(loadPretrainedNetwork().parameters, parallel, maxTileSide);
  const zoom = computeZoom(stains, nucleus_diameter ?? estimateNucleusDiameter(stains, predictor, pixel_size));
  if (network) predictor.setParameters(network.parameters);
  return { stains, predictor, zoom, size: computeWorkingSize(image, zoom) };
}

/** Segments the image one band of tiles at a time, so that only the masks grow with its area. */
export function segmentImage({ stains, predictor, size }: Segmenter): Segmentation {
  const tracer = new CellTracer(stains.image, size);
  const bandHeight = Math.min(Math.max(MAX_BAND_PIXELS / size.width, MIN_BAND_HEIGHT), predictor.maxTileSide);
  for (const [y, height] of splitIntoSpans(size.height, bandHeight))
    tracer.addBand(predictor.predict(stains, size, { x: 0, y, width: size.width, height }));
  const { cells, nuclei } = tracer.finish();
  return { cells, nuclei: dropUnstainedNuclei(nuclei, stains) };
}
