import { defineModule, optional } from "../../../engine/module/index.ts";
import type { Window } from "../../data/image.ts";
import { matchPanel } from "../../data/panel-match.ts";
import { image } from "../../ports/image.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { validateSegmenterInputs } from "./segmenter.ts";
import { StainReader } from "./stains.ts";

export default defineModule({
  name: "mix-stains",
  summary:
    "Normalizes and sums the panel's nuclear channels and its membrane channels, as a two-channel image for an external segmenter.",
  inputs: { image, panel: optional(panel) },
  params: {},
  outputs: { image },
  check: (sketches, attempt) => validateSegmenterInputs(sketches, attempt),
  run({ image, panel }) {
    const stains = new StainReader(image, matchPanel(image, panel));
    const { width, height, pixelSize } = image;
    const read = (channel: number, window: Window) => stains.readStain(channel, image, window);
    return { image: { width, height, pixelSize, channels: ["nuclear", "membrane"], read } };
  },
});
