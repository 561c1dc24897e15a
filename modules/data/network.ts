/** The convolutional network that finds cells. `LAYERS` gives the meaning of each of its parameters. */
export interface Network {
  /** `PARAMETER_COUNT` values, each of which a 16-bit float represents exactly. */
  readonly parameters: Float32Array;
}

/** Rounds `parameters` to the precision of a network file, so that a saved network gives the same masks. */
export function createNetwork(parameters: Float32Array): Network {
  return { parameters: Float32Array.from(parameters, Math.f16round) };
}

/** The input channels: the nuclear stain and the membrane stain. */
export const INPUT_CHANNEL_COUNT = 2;

/** The index of each output channel. `flowX` and `flowY` are the unit vector toward the centroid of the pixel's cell. */
export const OUTPUT = { cellLogit: 0, nucleusLogit: 1, flowX: 2, flowY: 3 } as const;
export const OUTPUT_CHANNEL_COUNT = 4;

/** The sides of an input are multiples of this value, since the kernels need 4 pixels at the coarsest level. */
export const SIDE_MULTIPLE = 32;

/** A tensor has `channelCount` values per pixel, and each of its pixels spans `2 ** level` input pixels. */
export interface TensorShape {
  readonly level: number;
  readonly channelCount: number;
}

/**
 * A layer reads tensor `index` and writes tensor `index + 1`. Its parameters are a row-major matrix of `rowCount` by
 * `columnCount` weights, followed by `columnCount` biases.
 */
export interface Layer {
  /**
   * `stem` is a 4 by 4 convolution with stride 2, `convolution` is 3 by 3, `down` is 2 by 2 with stride 2, and `up` is
   * the transpose of `down`. Rows are ordered by y, x and input channel; `up` has the y and x in its columns instead.
   */
  readonly kind: "stem" | "convolution" | "down" | "up";
  readonly index: number;
  readonly input: TensorShape;
  readonly output: TensorShape;
  /** The index of the tensor that is added before the activation, as a residual or skip connection. */
  readonly addend?: number;
  readonly hasRelu: boolean;
  readonly rowCount: number;
  readonly columnCount: number;
  /** The index of the layer's first parameter. */
  readonly offset: number;
}

/** The side of the patch that each kind of layer reads. */
export const KERNEL_SIDE = { stem: 4, convolution: 3, down: 2, up: 1 } as const;

/** Returns the layers of a residual U-Net with the given channel counts at strides 2, 4 and 8. */
function createLayers([fine, middle, coarse]: readonly number[]): Layer[] {
  const layers: Layer[] = [];
  const addLayer = (kind: Layer["kind"], channelCount: number, addend?: number, hasRelu = true) => {
    const previous = layers.at(-1);
    const input = previous?.output ?? { level: 0, channelCount: INPUT_CHANNEL_COUNT };
    const level = input.level + { stem: 1, convolution: 0, down: 1, up: -1 }[kind];
    return layers.push({
      kind,
      index: layers.length,
      input,
      output: { level, channelCount },
      addend,
      hasRelu,
      rowCount: KERNEL_SIDE[kind] ** 2 * input.channelCount,
      columnCount: (kind === "up" ? 4 : 1) * channelCount,
      offset: previous ? previous.offset + countParameters(previous) : 0,
    });
  };
  const addResidualBlock = (channelCount: number) => {
    const input = layers.length;
    addLayer("convolution", channelCount);
    return addLayer("convolution", channelCount, input);
  };
  addLayer("stem", fine);
  const fineSkip = addResidualBlock(fine);
  addLayer("down", middle);
  const middleSkip = addResidualBlock(middle);
  addLayer("down", coarse);
  addResidualBlock(coarse);
  addResidualBlock(coarse);
  addLayer("up", middle, middleSkip);
  addResidualBlock(middle);
  addLayer("up", fine, fineSkip);
  addResidualBlock(fine);
  addLayer("up", OUTPUT_CHANNEL_COUNT, undefined, false);
  return layers;
}

export function countParameters({ rowCount, columnCount }: Layer): number {
  return (rowCount + 1) * columnCount;
}

export const LAYERS: readonly Layer[] = createLayers([24, 48, 80]);
export const TENSOR_SHAPES: readonly TensorShape[] = [LAYERS[0].input, ...LAYERS.map(({ output }) => output)];
export const PARAMETER_COUNT = LAYERS.reduce((count, layer) => count + countParameters(layer), 0);

/** An output depends on no input pixel farther than this, so tiles with this margin have no seams. */
export const RECEPTIVE_RADIUS = 64;
