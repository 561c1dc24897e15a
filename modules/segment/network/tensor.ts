import type { Size } from "../../data/image.ts";
import { LAYERS, TENSOR_SHAPES, type TensorShape } from "../../data/network.ts";
import { compressIntensity } from "./example.ts";

/** Interleaved channels in kernel memory, with a border of one pixel of zeros, which pads the convolutions. */
export class Tensor {
  readonly values: Float32Array;
  readonly width: number;
  readonly height: number;
  readonly channelCount: number;
  readonly pixelBytes: number;
  readonly rowBytes: number;

  /** Creates a view of the start of `buffer`, for a network input of `inputSize`. */
  constructor(buffer: Float32Array, shape: TensorShape, inputSize: Size) {
    this.width = inputSize.width >> shape.level;
    this.height = inputSize.height >> shape.level;
    this.channelCount = shape.channelCount;
    this.pixelBytes = 4 * shape.channelCount;
    this.rowBytes = (this.width + 2) * this.pixelBytes;
    this.values = buffer.subarray(0, countTensorValues(shape, inputSize));
  }

  /** Returns the index in `values` of the first channel of a pixel. `x` and `y` are -1 on the border. */
  getIndex(x: number, y: number): number {
    return ((y + 1) * (this.width + 2) + x + 1) * this.channelCount;
  }

  getAddress(x: number, y: number): number {
    return this.values.byteOffset + 4 * this.getIndex(x, y);
  }

  /** Interleaves the stain planes of a network input into this tensor, and compresses their intensities. */
  setStains(stains: readonly Float32Array[]): void {
    const { values, width, height, channelCount } = this;
    for (const [channel, plane] of stains.entries()) {
      for (let y = 0, pixel = 0; y < height; y++) {
        for (let x = 0, index = this.getIndex(0, y) + channel; x < width; x++, index += channelCount)
          values[index] = compressIntensity(plane[pixel++]);
      }
    }
  }

  clearBorder(): void {
    const { values, width, height } = this;
    values.fill(0, 0, this.getIndex(0, 0));
    for (let y = 0; y < height; y++) values.fill(0, this.getIndex(width, y), this.getIndex(0, y + 1));
    values.fill(0, this.getIndex(0, height));
  }
}

function countTensorValues({ level, channelCount }: TensorShape, { width, height }: Size): number {
  return ((width >> level) + 2) * ((height >> level) + 2) * channelCount;
}

/** For each tensor, the index of the tensor whose storage it uses. */
export type StoragePlan = readonly number[];

/** Training keeps every tensor for the backward pass. */
export const TRAINING_STORAGE: StoragePlan = TENSOR_SHAPES.map((_, index) => index);

/** Inference reuses the storage of a tensor of the same shape that no later layer reads. */
export const INFERENCE_STORAGE: StoragePlan = planStorageReuse();

function planStorageReuse(): number[] {
  const owners: number[] = [];
  for (const [tensor, { level, channelCount }] of TENSOR_SHAPES.entries()) {
    const liveOwners = LAYERS.slice(Math.max(tensor - 1, 0)).flatMap(({ index, addend = index }) => [
      owners[index],
      owners[addend],
    ]);
    const hasSameShape = ({ level: otherLevel, channelCount: otherCount }: TensorShape) =>
      otherLevel === level && otherCount === channelCount;
    owners.push(owners.find((owner) => hasSameShape(TENSOR_SHAPES[owner]) && !liveOwners.includes(owner)) ?? tensor);
  }
  return owners;
}

/** Returns the length of a buffer that holds the tensors for a network input of `inputSize`. */
export function countActivations(inputSize: Size, storage: StoragePlan): number {
  return [...new Set(storage)].reduce((count, owner) => count + countTensorValues(TENSOR_SHAPES[owner], inputSize), 0);
}

/** Returns views of `buffer`: the network's input, and then the output of each layer. */
export function createTensors(buffer: Float32Array, inputSize: Size, storage: StoragePlan): Tensor[] {
  const tensors: Tensor[] = [];
  let offset = 0;
  for (const [index, owner] of storage.entries()) {
    tensors.push(tensors[owner] ?? new Tensor(buffer.subarray(offset), TENSOR_SHAPES[index], inputSize));
    if (owner === index) offset += tensors[index].values.length;
  }
  return tensors;
}
