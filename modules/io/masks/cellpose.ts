import { InputError } from "../../../engine/module/index.ts";
import { DecodeError } from "../codecs/decode-buffer.ts";
import { decodeNpyValues, type NpyArray } from "../npy.ts";
import { PickledObject, parsePickle } from "./pickle.ts";

const toList = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);
const getState = (value: unknown) => toList(value instanceof PickledObject && value.state);

/** Returns the fields of a pickled `numpy.ndarray`. They have not been validated. */
function getArrayFields(array: unknown) {
  const [, shape, dtype, isFortranOrder, data] = getState(array);
  const [code] = toList(dtype instanceof PickledObject && dtype.args);
  return { shape: toList(shape), code, byteOrder: getState(dtype)[1], isFortranOrder, data };
}

/**
 * Returns the label array from the pickle in Cellpose's `_seg.npy`, which is an object array that contains one
 * dictionary with the key `masks`.
 */
export function decodeCellposeMasks(pickle: Buffer, path: string): NpyArray {
  try {
    const [dictionary] = toList(getArrayFields(parsePickle(pickle)).data);
    const { shape, code, byteOrder, isFortranOrder, data } = getArrayFields(
      dictionary instanceof Map && dictionary.get("masks"),
    );
    const isShapeValid = shape.every((length) => Number.isInteger(length) && (length as number) >= 0);
    if (!isShapeValid || typeof code !== "string" || !Buffer.isBuffer(data))
      throw new DecodeError('it has no numeric array named "masks"');
    const layout = { code, shape: shape as number[], isBigEndian: byteOrder === ">", columnMajor: !!isFortranOrder };
    return decodeNpyValues({ ...layout, data }, path);
  } catch (error) {
    if (!(error instanceof DecodeError)) throw error;
    throw new InputError(
      `${path} contains pickled Python objects, and cannot be read as Cellpose's _seg.npy: ${error.message}. ` +
        "Save the masks as TIFF or PNG.",
    );
  }
}
