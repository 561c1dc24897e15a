import { expect, test } from "vitest";
import { decodeNpy, decodeNpyText, encodeNpy } from "../../../modules/io/npy.ts";

/** Builds a .npy file with the layout that numpy.save writes. */
function buildNpy(descr: string, order: string, shape: string, data: string): Buffer {
  const fields = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': ${shape}, }`;
  return Buffer.from(`\x93NUMPY\x01\x00v\x00${fields.padEnd(117)}\n${data}`, "latin1");
}

test("writes the bytes that NumPy writes", () => {
  const bytes = Buffer.concat(encodeNpy({ shape: [2, 1], values: Int32Array.of(9, 1, -6).subarray(1) }));
  expect(bytes).toEqual(buildNpy("<i4", "False", "(2, 1)", "\x01\x00\x00\x00\xfa\xff\xff\xff"));
});

test.each([Uint8Array.of(1, 255), Float32Array.of(0.5, -2), BigInt64Array.of(3n, 2n ** 40n), new Float64Array(0)])(
  "reads back %o",
  (values) => {
    const array = { shape: [values.length], values, columnMajor: false };
    expect(decodeNpy(Buffer.concat(encodeNpy(array)), "a.npy")).toEqual(array);
  },
);

test("reads big-endian, column-major arrays", () => {
  const array = decodeNpy(buildNpy(">u2", "True", "(2, 2)", "\x00\x01\x00\x03\x00\x02\x01\x90"), "a.npy");
  expect(array).toEqual({ shape: [2, 2], values: Uint16Array.of(1, 3, 2, 400), columnMajor: true });
});

test("reads a string of bytes or of characters", () => {
  expect(decodeNpyText(buildNpy("|S3", "False", "()", "csr"), "a.npy")).toBe("csr");
  expect(decodeNpyText(buildNpy("<U3", "False", "()", "c\0\0\0o\0\0\0o\0\0\0"), "a.npy")).toBe("coo");
});

test.each([
  [Buffer.from("cell,marker\n1,2\n"), "a.npy is not a NumPy array"],
  [buildNpy("<i4", "False", "(1000000000000,)", "1234"), "a.npy is truncated"],
  [buildNpy("<c8", "False", "(1,)", "complex!"), 'a.npy contains NumPy type "c8"'],
])("rejects an invalid file (%#)", (bytes, message) => {
  expect(() => decodeNpy(bytes, "a.npy")).toThrow(message);
});
