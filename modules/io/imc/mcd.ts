import { type Image, MAX_IMAGE_SIDE, splitIntoBands, type Window } from "../../data/image.ts";
import { createSignatureMatcher, type FileFormat } from "../file-format.ts";
import type { PathFragment } from "../path-fragment.ts";
import { RangedFile } from "../ranged-file.ts";
import { toMicrometers } from "../units.ts";
import { describeImcChannels, parseMetalTag } from "./channels.ts";
import { type McdAcquisition, readAcquisitions, selectAcquisition } from "./schema.ts";

const COORDINATE_CHANNELS = ["X", "Y", "Z"];
const VALUE_BYTES = 4;

/**
 * Reads the pixels of an acquisition, which are stored in row-major order as records of floats: X, Y, Z and then the
 * channels.
 */
class AcquisitionReader {
  readonly width: number;
  readonly height: number;
  private readonly valuesPerPixel: number;
  /** The most recently read rows, cached because the read of the next channel usually requests the same rows. */
  private cachedRows = { y: 0, height: 0, values: new Float32Array(0) };
  private readonly file: RangedFile;
  private readonly acquisition: McdAcquisition;

  constructor(file: RangedFile, acquisition: McdAcquisition) {
    this.file = file;
    this.acquisition = acquisition;
    const { start, end, valueBytes, channels } = acquisition;
    this.valuesPerPixel = channels.length;
    const hasExpectedChannels =
      channels.length > COORDINATE_CHANNELS.length &&
      COORDINATE_CHANNELS.every((name, index) => channels[index].name === name);
    if (!hasExpectedChannels || valueBytes !== VALUE_BYTES)
      throw this.createError("doesn't list X, Y, Z and channels as 32-bit floats");
    if (!Number.isSafeInteger(start) || !Number.isSafeInteger(end) || start < 0)
      throw this.createError("has invalid data offsets");
    // The end offset is inclusive in some files and exclusive in others.
    const pixelCount = Math.floor((end + 1 - start) / (this.valuesPerPixel * VALUE_BYTES));
    if (pixelCount === 0 || end - start > pixelCount * this.valuesPerPixel * VALUE_BYTES)
      throw this.createError("ends within a pixel");
    const [lastX, lastY] = this.readRecords(pixelCount - 1, 1);
    [this.width, this.height] = [lastX + 1, lastY + 1];
    const isValidDimension = (length: number) => Number.isInteger(length) && length >= 1 && length <= MAX_IMAGE_SIDE;
    if (!isValidDimension(this.width) || !isValidDimension(this.height) || this.width * this.height !== pixelCount) {
      throw this.createError("is not a whole rectangle, as when ablation is stopped");
    }
  }

  read(channel: number, window: Window): Float32Array {
    const { valuesPerPixel } = this;
    const pixels = new Float32Array(window.width * window.height);
    for (const { y, height } of splitIntoBands({ width: this.width, height: window.height })) {
      const values = this.readRows(window.y + y, height);
      for (let row = 0, index = y * window.width; row < height; row++) {
        let sourceIndex = (row * this.width + window.x) * valuesPerPixel + COORDINATE_CHANNELS.length + channel;
        for (let column = 0; column < window.width; column++, sourceIndex += valuesPerPixel)
          pixels[index++] = values[sourceIndex];
      }
    }
    return pixels;
  }

  private readRows(y: number, height: number): Float32Array {
    if (this.cachedRows.y === y && this.cachedRows.height === height) return this.cachedRows.values;
    const { width, valuesPerPixel } = this;
    const values = this.file.withOpenFile(() => this.readRecords(y * width, height * width));
    for (let row = y, index = 0; row < y + height; row++) {
      for (let x = 0; x < width; x++, index += valuesPerPixel) {
        if (values[index] !== x || values[index + 1] !== row)
          throw this.createError(`has another pixel in place of x ${x}, y ${row}`);
      }
    }
    this.cachedRows = { y, height, values };
    return values;
  }

  private readRecords(firstPixel: number, pixelCount: number): Float32Array<ArrayBuffer> {
    const recordBytes = this.valuesPerPixel * VALUE_BYTES;
    const { buffer } = this.file.read(this.acquisition.start + firstPixel * recordBytes, pixelCount * recordBytes);
    return new Float32Array(buffer as ArrayBuffer);
  }

  private createError(message: string): Error {
    return this.file.createError(
      `is damaged or truncated: its acquisition "${this.acquisition.description}" ${message}. ` +
        "Use the .txt file that was saved beside it, or export a TIFF.",
    );
  }
}

function openMcd(path: string, fragment: PathFragment): Image {
  const file = new RangedFile(path);
  return file.withOpenFile(() => {
    const acquisition = selectAcquisition(readAcquisitions(file), fragment);
    const reader = new AcquisitionReader(file, acquisition);
    const channels = acquisition.channels.slice(COORDINATE_CHANNELS.length);
    return {
      ...{ path: fragment.fullPath, width: reader.width, height: reader.height },
      ...describeImcChannels(channels.map(({ name, label }) => ({ label, metal: parseMetalTag(name) }))),
      pixelSize: toMicrometers(acquisition.pixelSize, "um"),
      read: (channel, window) => reader.read(channel, window),
    };
  });
}

/** The .mcd format, whose signature is the header of a .NET binary serialization stream. */
export const MCD_IMAGE_FORMAT: FileFormat<Image> = {
  name: "IMC .mcd",
  matchesSignature: createSignatureMatcher("\0\x01\0\0\0\xff\xff\xff\xff\x01\0\0\0"),
  open: openMcd,
};
