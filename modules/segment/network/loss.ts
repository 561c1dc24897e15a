import { OUTPUT } from "../../data/network.ts";
import type { TrainingPatch } from "../../data/training-patches.ts";
import { computeFlowTargets, FLOW_TARGET_LENGTH } from "./example.ts";
import type { Tensor } from "./tensor.ts";

/** The weights of the nucleus and flow terms, relative to the cell term. */
const [NUCLEUS_WEIGHT, FLOW_WEIGHT] = [0.5, 2];

export const computeSigmoid = (logit: number) => 1 / (1 + Math.exp(-logit));

/**
 * Writes the gradient of the loss with respect to `output` to `gradient`. The loss is the mean, over pixels, of the
 * cross-entropies of the cell and nucleus logits and the squared error of the flow inside cells.
 */
export function writeLossGradient(example: TrainingPatch, output: Tensor, gradient: Tensor): void {
  const { width: side, cells, nuclei, known } = example;
  const flows = computeFlowTargets(example);
  const [predicted, derivatives] = [output.values, gradient.values];
  const scale = 1 / cells.length;
  for (let pixel = 0; pixel < cells.length; pixel++) {
    if (known[pixel] === 0) continue;
    const index = output.getIndex(pixel % side, Math.floor(pixel / side));
    const cellError = computeSigmoid(predicted[index + OUTPUT.cellLogit]) - Number(cells[pixel] !== 0);
    const nucleusError = computeSigmoid(predicted[index + OUTPUT.nucleusLogit]) - nuclei[pixel];
    derivatives[index + OUTPUT.cellLogit] = scale * cellError;
    derivatives[index + OUTPUT.nucleusLogit] = scale * NUCLEUS_WEIGHT * nucleusError;
    const flow = FLOW_TARGET_LENGTH * pixel;
    const flowScale = 2 * scale * FLOW_WEIGHT * flows[flow + 2];
    derivatives[index + OUTPUT.flowX] = flowScale * (predicted[index + OUTPUT.flowX] - flows[flow]);
    derivatives[index + OUTPUT.flowY] = flowScale * (predicted[index + OUTPUT.flowY] - flows[flow + 1]);
  }
}
