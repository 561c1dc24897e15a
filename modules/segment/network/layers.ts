import { KERNEL_SIDE, LAYERS, type Layer, PARAMETER_COUNT } from "../../data/network.ts";
import multiplyKernel, { type Exports } from "./multiply.wasm.ts";
import type { Tensor } from "./tensor.ts";

const PANEL_WIDTH = 8;
/** Approximate number of pixels whose patches stay in the CPU cache while a weight gradient is accumulated. */
const GRADIENT_BLOCK_PIXELS = 96;

/** The heap arrays that a forward pass reads. */
export const FORWARD_LAYOUT = {
  parameters: [Float32Array, PARAMETER_COUNT],
  /** The weights of each layer at its `offset`, as panels of 8 columns. */
  panels: [Float32Array, PARAMETER_COUNT],
  zeros: [Float32Array, Math.max(...LAYERS.map(({ columnCount }) => columnCount))],
} as const;

export type ForwardArrays = Readonly<Record<keyof typeof FORWARD_LAYOUT, Float32Array>> & {
  readonly memory: WebAssembly.Memory;
};

/** Copies the weights of `layer` from `parameters` to `panels`, in the order in which the kernel reads them. */
export function packWeights({ offset, rowCount, columnCount }: Layer, parameters: Float32Array, panels: Float32Array) {
  for (let column = 0, target = offset; column < columnCount; column += PANEL_WIDTH) {
    for (let row = 0, source = offset + column; row < rowCount; row++, source += columnCount)
      for (let lane = 0; lane < PANEL_WIDTH; lane++) panels[target++] = parameters[source + lane];
  }
}

/** Like `packWeights`, for the adjoint of `layer`, which maps the gradient of its output to that of its input. */
export function packAdjointWeights(layer: Layer, parameters: Float32Array, panels: Float32Array): void {
  // The adjoint of a convolution reverses the taps, and transposes each. That of `down` or `up` is a plain transpose.
  const tapCount = layer.kind === "convolution" ? 9 : 1;
  const { offset, columnCount } = layer;
  const tapRowCount = layer.rowCount / tapCount;
  for (let row = 0, target = offset; row < tapRowCount; row += PANEL_WIDTH) {
    for (let tap = tapCount - 1; tap >= 0; tap--) {
      const start = offset + (tap * tapRowCount + row) * columnCount;
      for (let column = 0; column < columnCount; column++)
        for (let lane = 0; lane < PANEL_WIDTH; lane++)
          panels[target++] = parameters[start + lane * columnCount + column];
    }
  }
}

interface LinearMap {
  readonly kind: Layer["kind"];
  readonly source: Tensor;
  readonly target: Tensor;
  readonly addend?: Tensor;
  /** The addresses of the weight panels and, if there are any, of the biases. */
  readonly panels: number;
  readonly bias?: number;
  readonly floor: number;
}

/** Returns the address of the top left pixel of the patch that the first pixel of output row `y` reads. */
function getPatchAddress(kind: Layer["kind"], source: Tensor, y: number): number {
  const padding = kind === "stem" || kind === "convolution" ? 1 : 0;
  return source.getAddress(-padding, getStride(kind) * y - padding);
}

const getStride = (kind: Layer["kind"]) => (kind === "stem" || kind === "down" ? 2 : 1);

/** Runs the forward and backward passes of single layers on one thread. */
export class LayerRunner {
  readonly kernel: Exports;
  private readonly arrays: ForwardArrays;

  constructor(arrays: ForwardArrays) {
    this.arrays = arrays;
    this.kernel = multiplyKernel(arrays.memory);
  }

  /** Computes the rows of the output of `layer` from `startRow` up to, but excluding, `endRow`. */
  runForward(layer: Layer, tensors: readonly Tensor[], startRow = 0, endRow = tensors[layer.index + 1].height): void {
    const { kind, index, offset, rowCount, columnCount } = layer;
    const map = {
      kind,
      source: tensors[index],
      target: tensors[index + 1],
      addend: layer.addend === undefined ? undefined : tensors[layer.addend],
      panels: this.arrays.panels.byteOffset + 4 * offset,
      bias: this.arrays.parameters.byteOffset + 4 * (offset + rowCount * columnCount),
      floor: layer.hasRelu ? 0 : -Infinity,
    };
    for (let y = startRow; y < endRow; y++) this.applyToRow(map, y);
  }

  /**
   * Backpropagates the gradient of the output of `layer`. It adds to `gradients` of the tensors that the layer reads,
   * and to `parameterGradients`.
   */
  runBackward(
    layer: Layer,
    tensors: readonly Tensor[],
    gradients: readonly Tensor[],
    adjointPanels: Float32Array,
    parameterGradients: Float32Array,
  ): void {
    const { kind, index, offset } = layer;
    const source = gradients[index + 1];
    const { byteOffset, length } = source.values;
    if (layer.hasRelu) this.kernel.maskGradient(byteOffset, tensors[index + 1].values.byteOffset, length);
    if (layer.addend !== undefined)
      this.kernel.addRows(gradients[layer.addend].values.byteOffset, byteOffset, length, 1);
    this.addParameterGradients(layer, tensors[index], source, parameterGradients.byteOffset + 4 * offset);
    if (kind === "stem") return;
    const target = gradients[index];
    const adjoint: LinearMap = {
      kind: ({ convolution: "convolution", down: "up", up: "down" } as const)[kind],
      source,
      target,
      addend: target,
      panels: adjointPanels.byteOffset + 4 * offset,
      floor: -Infinity,
    };
    for (let y = 0; y < target.height; y++) this.applyToRow(adjoint, y);
  }

  private applyToRow({ kind, source, target, addend, panels, bias, floor }: LinearMap, y: number): void {
    // For `up`, a row of the target is a 1 by 1 convolution that writes two pixels at a time, with half of the columns.
    const expansion = kind === "up" ? 2 : 1;
    const columnCount = expansion * target.channelCount;
    const firstColumn = (y % expansion) * columnCount;
    const zeros = this.arrays.zeros.byteOffset;
    this.kernel.convolveRow(
      target.getAddress(0, y),
      4 * columnCount,
      addend ? addend.getAddress(0, y) : zeros,
      addend ? 4 * columnCount : 0,
      getPatchAddress(kind, source, Math.floor(y / expansion)),
      getStride(kind) * source.pixelBytes,
      source.rowBytes,
      KERNEL_SIDE[kind],
      KERNEL_SIDE[kind] * source.pixelBytes,
      panels + firstColumn * source.pixelBytes,
      bias === undefined ? zeros : bias + 4 * firstColumn,
      columnCount,
      target.width / expansion,
      floor,
    );
  }

  private addParameterGradients(
    { kind, rowCount, columnCount }: Layer,
    input: Tensor,
    gradient: Tensor,
    target: number,
  ) {
    const expansion = kind === "up" ? 2 : 1;
    const [width, height] = [gradient.width / expansion, gradient.height / expansion];
    const segmentLength = KERNEL_SIDE[kind] * input.channelCount;
    const partColumnCount = columnCount / expansion;
    const blockRowCount = Math.ceil(GRADIENT_BLOCK_PIXELS / width);
    for (let y = 0; y < height; y += blockRowCount) {
      for (let part = 0; part < expansion; part++) {
        for (let segment = 0; segment < KERNEL_SIDE[kind]; segment++) {
          this.kernel.addTransposedProduct(
            target + 4 * (segment * segmentLength * columnCount + part * partColumnCount),
            4 * columnCount,
            segmentLength,
            partColumnCount,
            getPatchAddress(kind, input, y) + segment * input.rowBytes,
            getStride(kind) * input.pixelBytes,
            getStride(kind) * input.rowBytes,
            gradient.getAddress(0, expansion * y + part),
            4 * partColumnCount,
            expansion * gradient.rowBytes,
            Math.min(blockRowCount, height - y),
            width,
          );
        }
      }
    }
    for (let y = 0; y < gradient.height; y++) {
      const biases = target + 4 * (rowCount * columnCount + (y % expansion) * partColumnCount);
      this.kernel.addRows(biases, gradient.getAddress(0, y), partColumnCount, width);
    }
  }
}
