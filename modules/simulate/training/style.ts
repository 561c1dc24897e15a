import type { Random } from "../../numerics/random.ts";
import { drawLogUniform, drawOptional } from "./planes.ts";

/** The distribution of the cells of one type in one field. Lengths are in pixels, and brightness is relative. */
export interface Population {
  readonly nucleusRadius: number;
  /** The standard deviation of the log radius. */
  readonly sizeSpread: number;
  /** The typical log aspect ratio of nuclei. */
  readonly elongation: number;
  /** The standard deviation of a cell's angle about the local orientation, in radians. */
  readonly angleSpread: number;
  /** The relative amplitude of the lobes of a nucleus's outline. */
  readonly irregularity: number;
  /** The ratio of the cell's radius to that of its nucleus. */
  readonly bodyRatio: number;
  /** The log aspect ratio of the cell body, beyond that of its nucleus. */
  readonly bodyElongation: number;
  /** The fraction of cells whose nucleus is outside the section. */
  readonly anucleateFraction: number;
  readonly brightness: number;
  readonly brightnessSpread: number;
  /** The radial profile of the nuclear stain: positive for a bright center, and negative for a bright rim. */
  readonly doming: number;
  readonly chromatinContrast: number;
  /** The contrast of nucleoli (negative) or heterochromatin foci (positive). */
  readonly spotContrast: number;
  /** The fraction of cells that the membrane channel stains. */
  readonly stainedFraction: number;
  /** The brightness of the membrane channel on the outline, in the cytoplasm and around the nucleus. */
  readonly membrane: number;
  readonly cytoplasm: number;
  readonly perinuclear: number;
  readonly stainSpread: number;
}

/** The random properties that all cells of one field share. */
export interface FieldStyle {
  /** The typical diameter of a nucleus, in pixels. */
  readonly diameter: number;
  /** From 0 to 1: how much nuclei overlap, and how much light comes from out of focus. */
  readonly thickness: number;
  /** Whether the detector counts ions, as in IMC and MIBI, and so has no offset and no read noise. */
  readonly isCounting: boolean;
  /** Confluent cells, as in an epithelium, a tumor or a lymphoid follicle. */
  readonly sheet: Population;
  /** Loose cells: round ones, such as leukocytes, and spindle-shaped ones, such as fibroblasts. */
  readonly round: Population;
  readonly spindle: Population;
}

/** The median diameter of nuclei, in pixels, that the network is mostly trained on. */
const TYPICAL_DIAMETER = 13;

function drawStaining(random: Random, stainedFraction: number, cytoplasmicProbability: number) {
  const level = drawLogUniform(random, 0.35, 1.3);
  const isCytoplasmic = random.uniform() < cytoplasmicProbability;
  return {
    stainedFraction,
    membrane: level * (isCytoplasmic ? drawOptional(random, 0.5, random.uniform(0, 0.5)) : 1),
    cytoplasm: level * (isCytoplasmic ? 1 : drawLogUniform(random, 0.03, 0.6)),
    perinuclear: level * drawOptional(random, isCytoplasmic ? 0.7 : 0.1, random.uniform(0, 0.9)),
    stainSpread: drawLogUniform(random, 0.06, 0.6),
  };
}

function drawNuclei(random: Random, nucleusRadius: number, thickness: number) {
  return {
    nucleusRadius,
    sizeSpread: random.uniform(0.08, 0.3),
    irregularity: drawLogUniform(random, 0.015, 0.11),
    brightnessSpread: random.uniform(0.1, 0.45),
    doming: random.uniform(-0.7, 0.6) + 0.5 * thickness,
    chromatinContrast: drawLogUniform(random, 0.04, 0.3),
    spotContrast: drawOptional(random, 0.6, random.uniform(-0.8, 0.8)),
  };
}

export function drawFieldStyle(random: Random): FieldStyle {
  // Some fields are far from the typical scale, so that the scale of an image can be estimated from any starting value.
  const scale = random.uniform() < 0.85 ? drawLogUniform(random, 0.75, 1.35) : drawLogUniform(random, 0.42, 2.4);
  const isCounting = random.uniform() < 0.4;
  const thickness = drawOptional(random, isCounting ? 0.3 : 0.55, random.uniform());
  // Where nuclei are hard to tell apart, larger ones are more common, so that ambiguous boundaries do not split them.
  const diameter = TYPICAL_DIAMETER * scale * (isCounting ? 1.1 : 1 + 0.15 * thickness);
  const hasStain = random.uniform() < 0.8;
  const drawStainedFraction = (allProbability: number, someProbability: number) =>
    hasStain ? drawOptional(random, allProbability, 1) || drawOptional(random, someProbability, random.uniform()) : 0;
  const isLymphoid = random.uniform() < 0.35;
  const drawRadius = (low: number, high: number) => (diameter / 2) * random.uniform(low, high);
  const sheet = {
    ...drawNuclei(random, isLymphoid ? drawRadius(0.85, 1.2) : drawRadius(0.95, 1.6), thickness),
    ...drawStaining(random, drawStainedFraction(0.75, 0.8), isLymphoid ? 0.15 : 0.6),
    elongation: isLymphoid ? random.uniform(0.08, 0.35) : drawLogUniform(random, 0.15, 0.8),
    angleSpread: drawLogUniform(random, 0.15, 2),
    bodyRatio: isLymphoid ? random.uniform(1.1, 1.4) : drawLogUniform(random, 1.15, 2),
    bodyElongation: isLymphoid ? 0 : drawOptional(random, 0.2, random.uniform(0, 0.9)),
    anucleateFraction: drawOptional(random, 0.6, random.uniform(0, 0.18)),
    brightness: drawLogUniform(random, isLymphoid ? 0.7 : 0.3, 1.1),
  };
  const loose = { bodyElongation: 0, anucleateFraction: 0 };
  const round = {
    ...loose,
    ...drawNuclei(random, drawRadius(0.7, 1.15), thickness),
    ...drawStaining(random, drawStainedFraction(0.15, 0.45), 0.35),
    elongation: random.uniform(0.1, 0.5),
    angleSpread: drawLogUniform(random, 0.4, 2),
    bodyRatio: drawLogUniform(random, 1.15, 1.7),
    brightness: drawLogUniform(random, 0.65, 1.3),
  };
  const spindle = {
    ...loose,
    ...drawNuclei(random, drawRadius(0.6, 1.1), thickness),
    ...drawStaining(random, drawStainedFraction(0.05, 0.3), 0.6),
    elongation: random.uniform(0.5, 1.3),
    angleSpread: drawLogUniform(random, 0.1, 1),
    bodyRatio: drawLogUniform(random, 1.15, 1.6),
    brightness: drawLogUniform(random, 0.45, 1.1),
  };
  return { diameter, thickness, isCounting, sheet, round, spindle };
}
