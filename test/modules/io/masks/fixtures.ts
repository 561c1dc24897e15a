interface RoiSpec {
  /** 0 polygon, 1 rectangle, 2 oval, 3 line, 7 freehand or 8 traced. */
  readonly type: number;
  /** Left, top, right and bottom. */
  readonly bounds?: readonly number[];
  /** The x and y of each vertex, relative to the top left corner of `bounds` unless `isSubpixel` is set. */
  readonly points?: readonly number[];
  /** The segments of a composite ROI. */
  readonly path?: readonly number[];
  readonly isSubpixel?: boolean;
  readonly isSpline?: boolean;
}

/** Encodes an ImageJ ROI. */
export function buildRoi({
  type,
  bounds = [0, 0, 0, 0],
  points = [],
  path = [],
  isSubpixel,
  isSpline,
}: RoiSpec): Buffer {
  const [left, top, right, bottom] = bounds;
  const planarPoints = [0, 1].flatMap((axis) => points.filter((_, index) => index % 2 === axis));
  const header = Buffer.alloc(64);
  header.write("Iout");
  header.set(
    Buffer.from(Uint16Array.of(228, type << 8, top, left, bottom, right, points.length / 2).buffer).swap16(),
    4,
  );
  const encodeFloats = (values: readonly number[]) => Buffer.from(Float32Array.from(values).buffer).swap32();
  if (isSubpixel) header.set(encodeFloats([left, top, right - left, bottom - top]), 18);
  header.writeInt32BE(path.length, 36);
  header.writeUInt16BE((isSubpixel ? 128 : 0) | (isSpline ? 1 : 0), 50);
  const integerPoints = Buffer.from(Uint16Array.from(planarPoints).buffer).swap16();
  return Buffer.concat([header, integerPoints, encodeFloats(isSubpixel ? planarPoints : path)]);
}

const OBJECT_ARRAY_HEADER = `\x93NUMPY\x01\x00v\x00${"{'descr': '|O', 'fortran_order': False, 'shape': (), }".padEnd(117)}\n`;
const buildObjectNpy = (base64Pickle: string) =>
  Buffer.concat([Buffer.from(OBJECT_ARRAY_HEADER, "latin1"), Buffer.from(base64Pickle, "base64")]);

/** A dictionary whose `masks` are [[0, 1, 1], [300, 0, 2]], as NumPy pickles it, keyed by pickle protocol. */
export const CELLPOSE_FILES = {
  3: buildObjectNpy(
    "gANjbnVtcHkuX2NvcmUubXVsdGlhcnJheQpfcmVjb25zdHJ1Y3QKcQBjbnVtcHkKbmRhcnJheQpxAUsAhXECQwFicQOHcQRScQUoSwEpY251" +
      "bXB5CmR0eXBlCnEGWAIAAABPOHEHiYiHcQhScQkoSwNYAQAAAHxxCk5OTkr/////Sv////9LP3RxC2KJXXEMfXENKFgIAAAAb3V0bGluZXNx" +
      "DmgAaAFLAIVxD2gDh3EQUnERKEsBSwGFcRJoBlgCAAAAdTJxE4mIh3EUUnEVKEsDWAEAAAA8cRZOTk5K/////0r/////SwB0cRdiiUMCAABx" +
      "GHRxGWJYBQAAAG1hc2tzcRpoAGgBSwCFcRtoA4dxHFJxHShLAUsCSwOGcR5oFYlDDAAAAQABACwBAAACAHEfdHEgYlgIAAAAZGlhbWV0ZXJx" +
      "IWNudW1weS5fY29yZS5tdWx0aWFycmF5CnNjYWxhcgpxImgGWAIAAABmOHEjiYiHcSRScSUoSwNoFk5OTkr/////Sv////9LAHRxJmJDCAAA" +
      "AAAAAD5AcSeGcShScSlYCwAAAGNoYW5fY2hvb3NlcSpdcSsoSwBOZXVhdHEsYi4=",
  ),
  4: buildObjectNpy(
    "gASVbQEAAAAAAACMFm51bXB5Ll9jb3JlLm11bHRpYXJyYXmUjAxfcmVjb25zdHJ1Y3SUk5SMBW51bXB5lIwHbmRhcnJheZSTlEsAhZRDAWKU" +
      "h5RSlChLASloA4wFZHR5cGWUk5SMAk84lImIh5RSlChLA4wBfJROTk5K/////0r/////Sz90lGKJXZR9lCiMCG91dGxpbmVzlGgCaAVLAIWU" +
      "aAeHlFKUKEsBSwGFlGgLjAJ1MpSJiIeUUpQoSwOMATyUTk5OSv////9K/////0sAdJRiiUMCAACUdJRijAVtYXNrc5RoAmgFSwCFlGgHh5RS" +
      "lChLAUsCSwOGlGgaiUMMAAABAAEALAEAAAIAlHSUYowIZGlhbWV0ZXKUaACMBnNjYWxhcpSTlGgLjAJmOJSJiIeUUpQoSwNoG05OTkr/////" +
      "Sv////9LAHSUYkMIAAAAAAAAPkCUhpRSlIwLY2hhbl9jaG9vc2WUXZQoSwBOZXVhdJRiLg==",
  ),
};
