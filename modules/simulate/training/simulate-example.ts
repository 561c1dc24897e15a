import type { TrainingPatch } from "../../data/training-patches.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { drawDetector, recordChannel } from "./detector.ts";
import { drawLayout } from "./layout.ts";
import { drawLogUniform } from "./planes.ts";
import { rasterizeField } from "./rasterize-field.ts";
import { stainMembranes, stainNuclei } from "./stain-field.ts";
import { drawFieldStyle } from "./style.ts";

/**
 * Simulates a field of tissue of `side` by `side` pixels for pretraining the segmentation network. Tissue, stains and
 * instrument are drawn from ranges wider than real images span (domain randomization).
 */
export function simulateExample(seed: Seed, side: number): TrainingPatch {
  const random = new Random(seed);
  const style = drawFieldStyle(random);
  const layout = drawLayout(random, side, style);
  const field = { ...style, ...layout, ...rasterizeField(random, layout, style) };
  const membranes = stainMembranes(random, field);
  const detector = drawDetector(random, side, style);
  const nuclear = recordChannel(random, stainNuclei(random, field, membranes), side, detector, 1);
  const isMembraneAbsent = layout.cells.every(({ isStained }) => !isStained) && random.uniform() < 0.3;
  const membrane = isMembraneAbsent
    ? new Float32Array(side * side)
    : recordChannel(random, membranes, side, detector, drawLogUniform(random, 0.25, 1.5));
  // Without a nucleus, only a stained outline shows that a patch of cytoplasm is a cell of its own.
  const isLabeled = layout.cells.map(
    ({ sectionFraction, population }) => sectionFraction > 0 || population.membrane > population.cytoplasm,
  );
  const { owners, nuclearDepths } = field;
  return {
    width: side,
    stains: [nuclear, membrane],
    cells: owners.map((owner) => (isLabeled[owner - 1] ? owner : 0)),
    nuclei: nuclearDepths.map((depth, pixel) => Number(owners[pixel] > 0 && depth > -0.3)),
    known: new Uint8Array(side * side).fill(1),
  };
}
