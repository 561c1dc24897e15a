import type { Image, Window } from "../../../data/image.ts";
import { labelsInWindow, type Mask } from "../../../data/mask.ts";
import type { Panel } from "../../../data/panel.ts";
import { readBinaryWindow } from "../../../data/windows.ts";
import {
  Compartment,
  computeCompartmentsInWindow,
  DEFAULT_MEMBRANE_WIDTH,
} from "../../../features/compartments/compartment-masks.ts";
import { createPalette, parseHexColor } from "../../../plot/palette.ts";
import { traceMaskOutlines } from "../../../plot/pictures/outline.ts";
import type { Tile } from "../../../plot/pictures/tiles.ts";
import {
  alphaBlendLayers,
  BLUE,
  blendLayersAdditively,
  compositeStains,
  GRAY,
  GREEN,
  RED,
  readStainByRole,
  WHITE,
  YELLOW,
} from "./composite.ts";

/** The intermediate results of one sample's segmentation, and the crop window to draw. */
interface StageInputs {
  readonly image: Image;
  readonly panel?: Panel;
  readonly probabilities: Image;
  readonly nuclei: Mask;
  readonly membrane: Image;
  readonly limit: Image;
  readonly watershed: Mask;
  readonly mask: Mask;
  readonly crop: Window;
  readonly pixelSize: number;
}

type StageTile = Omit<Tile, "outlines"> & Partial<Tile>;

/** The factor by which stains are dimmed when outlines are drawn over them. */
export const STAIN_BRIGHTNESS_FACTOR = 0.7;
const CELL_COLOR_COUNT = 19;

export const createMaskOutline = (mask: Mask, crop: Window, color: string, width = 0.7) => ({
  path: traceMaskOutlines(mask, crop),
  color,
  width,
});

/** Returns the probability of the class `name` in `crop`, from 0 to 1, or undefined if there is no such channel. */
export function readClassProbability(probabilities: Image, name: string, crop: Window): Float64Array | undefined {
  const channel = probabilities.channels.indexOf(name);
  return channel < 0 ? undefined : Float64Array.from(probabilities.read(channel, crop), (value) => value / 255);
}

const createZeroPlane = ({ crop }: StageInputs) => new Float64Array(crop.width * crop.height);
const readProbabilityCrop = (inputs: StageInputs, name: string) =>
  readClassProbability(inputs.probabilities, name, inputs.crop);
const getLimitName = ({ probabilities }: StageInputs) =>
  probabilities.channels.includes("epithelium") ? "Epithelium" : "Tissue";

const createProbabilityRenderer = (name: string) => (inputs: StageInputs) => ({
  title: `Probability of ${name}`,
  brightness: readProbabilityCrop(inputs, name) ?? createZeroPlane(inputs),
});

const createStainRenderer = (role: "nuclear" | "membrane") => (inputs: StageInputs) => {
  const { names, values } = readStainByRole(inputs.image, inputs.panel, role, inputs.crop);
  if (names) return { title: names, brightness: values };
  return { title: `No ${role} stain in the panel`, ...compositeStains(inputs.image, inputs.panel, inputs.crop) };
};

function renderLimitProbability(inputs: StageInputs): StageTile {
  const tissue = (readProbabilityCrop(inputs, "background") ?? createZeroPlane(inputs)).map(
    (background) => 1 - background,
  );
  const hasMap = ["epithelium", "background"].some((name) => inputs.probabilities.channels.includes(name));
  const title = hasMap ? `Probability of ${getLimitName(inputs).toLowerCase()}` : "No limit: all is taken as tissue";
  return { title, ...blendLayersAdditively(["", "#DDDDDD", readProbabilityCrop(inputs, "epithelium") ?? tissue]) };
}

function renderColoredCells({ mask, crop }: StageInputs): StageTile {
  const palette = createPalette({});
  const colors = Array.from({ length: CELL_COLOR_COUNT }, (_, index) => parseHexColor(palette("cell", index)));
  const labels = labelsInWindow(mask, crop);
  const brightness = [0, 1, 2].map((channel) =>
    Float64Array.from(labels, (label) => (label === 0 ? 0 : colors[label % CELL_COLOR_COUNT][channel] / 255)),
  );
  return { title: "Cells", brightness, outlines: [createMaskOutline(mask, crop, "#000000", 0.5)] };
}

function renderCompartments({ mask, nuclei, crop, pixelSize }: StageInputs): StageTile {
  const pixels = computeCompartmentsInWindow(mask, nuclei, DEFAULT_MEMBRANE_WIDTH / pixelSize, crop);
  const selectCompartment = (selected: number) => pixels.map((compartment) => Number(compartment === selected));
  const composite = alphaBlendLayers(
    ["Border", WHITE, selectCompartment(-1)],
    ["Nucleus", BLUE, selectCompartment(Compartment.nucleus)],
    ["Membrane", RED, selectCompartment(Compartment.membrane)],
    ["Cytoplasm", GREEN, selectCompartment(Compartment.cytoplasm)],
  );
  return { title: "Compartments", ...composite, outlines: [createMaskOutline(mask, crop, WHITE)] };
}

export const STAGE_RENDERERS = {
  membrane_stain: createStainRenderer("membrane"),
  nuclear_stain: createStainRenderer("nuclear"),
  stains: ({ image, panel, crop }) => ({ title: "Stains", ...compositeStains(image, panel, crop) }),
  limit_map: renderLimitProbability,
  membrane_map: createProbabilityRenderer("membrane"),
  nucleus_map: createProbabilityRenderer("nucleus"),
  cytoplasm_map: createProbabilityRenderer("cytoplasm"),
  class_map: (inputs) => ({
    title: "Probabilities of the pixel classes",
    ...blendLayersAdditively(
      ["Nucleus", BLUE, readProbabilityCrop(inputs, "nucleus") ?? createZeroPlane(inputs)],
      ["Membrane", RED, readProbabilityCrop(inputs, "membrane") ?? createZeroPlane(inputs)],
      ["Cytoplasm", GREEN, readProbabilityCrop(inputs, "cytoplasm") ?? createZeroPlane(inputs)],
    ),
  }),
  masks: (inputs) => ({
    title: "Masks",
    ...alphaBlendLayers(
      [getLimitName(inputs), GRAY, readBinaryWindow(inputs.limit, inputs.crop)],
      ["Membrane", RED, readBinaryWindow(inputs.membrane, inputs.crop)],
      ["Nuclei", BLUE, labelsInWindow(inputs.nuclei, inputs.crop)],
    ),
    outlines: [createMaskOutline(inputs.nuclei, inputs.crop, "#000000", 0.5)],
  }),
  watershed: ({ image, panel, watershed, crop }) => ({
    title: "Watershed",
    brightness: compositeStains(image, panel, crop, STAIN_BRIGHTNESS_FACTOR).brightness,
    outlines: [createMaskOutline(watershed, crop, YELLOW)],
  }),
  cuts: ({ image, panel, watershed, mask, crop }) => ({
    title: "After resegmentation",
    brightness: compositeStains(image, panel, crop, STAIN_BRIGHTNESS_FACTOR).brightness,
    outlines: [createMaskOutline(mask, crop, RED), createMaskOutline(watershed, crop, YELLOW, 0.8)],
    keys: [
      ["Watershed", YELLOW],
      ["New border", RED],
    ],
  }),
  cells: renderColoredCells,
  compartments: renderCompartments,
} satisfies Record<string, (inputs: StageInputs) => StageTile>;

export type StageName = keyof typeof STAGE_RENDERERS;
