import { readFileSync, statSync } from "node:fs";
import { InputError } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import { createSignatureMatcher, type FileFormat } from "../file-format.ts";
import { decodeNpyValues, type NpyArray, parseNpy } from "../npy.ts";
import type { PathFragment } from "../path-fragment.ts";
import { decodeCellposeMasks } from "./cellpose.ts";
import { convertImageToMask, type LabelImage } from "./validate-labels.ts";

const MAX_FILE_BYTES = 2 ** 31 - 1;

export function readWholeFile(path: string): Buffer {
  if (statSync(path).size <= MAX_FILE_BYTES) return readFileSync(path);
  throw new InputError(`${path} is over 2 GiB, the limit for its format. Save the mask as a TIFF, which has none.`);
}

/** Exposes an array of rows by columns as an image. A leading or trailing axis of length 2 becomes two channels. */
function convertArrayToImage({ shape, values, columnMajor }: NpyArray, path: string): LabelImage {
  const lengths = shape.length === 2 ? shape : shape.filter((length) => length !== 1);
  const axes = lengths.map((length, axis) => ({
    length,
    step: (columnMajor ? lengths.slice(0, axis) : lengths.slice(axis + 1)).reduce((a, b) => a * b, 1),
  }));
  const planeAxis = axes.length === 3 ? [axes[0], axes[2]].find(({ length }) => length === 2) : undefined;
  const spatialAxes = axes.filter((axis) => axis !== planeAxis);
  if (spatialAxes.length !== 2 || values.length === 0) {
    throw new InputError(
      `${path} contains an array of shape (${shape.join(", ")}), and a mask has just rows and columns.`,
    );
  }
  const [rows, columns] = spatialAxes;
  return {
    width: columns.length,
    height: rows.length,
    channels: planeAxis ? ["1", "2"] : ["1"],
    read(channel, { x, y, width, height }) {
      const pixels = new (values instanceof Float32Array ? Float32Array : Float64Array)(width * height);
      for (let row = 0; row < height; row++) {
        const start = channel * (planeAxis?.step ?? 0) + (y + row) * rows.step + x * columns.step;
        for (let column = 0; column < width; column++)
          pixels[row * width + column] = Number(values[start + column * columns.step]);
      }
      return pixels;
    },
  };
}

/** Converts the content of a .npy file, which has a label array or Cellpose's pickled results, to a mask. */
export function convertNpyToMask(bytes: Uint8Array, fragment: PathFragment): Mask {
  const { path } = fragment;
  const contents = parseNpy(bytes, path);
  const array = contents.code === "O" ? decodeCellposeMasks(contents.data, path) : decodeNpyValues(contents, path);
  return convertImageToMask(convertArrayToImage(array, path), path, fragment);
}

export const NPY_MASK_FORMAT: FileFormat<Mask> = {
  name: "NumPy .npy",
  matchesSignature: createSignatureMatcher("\x93NUMPY"),
  open: (path, fragment) => convertNpyToMask(readWholeFile(path), fragment),
};
