import { zipSync } from "fflate";
import { describe, expect, it } from "vitest";
import type { Mask } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import { encodeNpy, type NpyArray, type NpyValues } from "../../../modules/io/npy.ts";
import { openImage } from "../../../modules/io/open-image.ts";
import { mask } from "../../../modules/ports/mask.type.ts";
import { sketchMask } from "../../../modules/ports/mask-sketch.ts";
import { CELLPOSE_FILES } from "../io/masks/fixtures.ts";
import { buildTiff, saveTempFile, type TiffPageSpec } from "../io/tiff/build-tiff.ts";
import { createSquareGridMask, decodeMask, generateMask, mapLabels } from "../masks/fixtures.ts";

const readMaskBytes = (bytes: Uint8Array, fragment = "") => mask.read?.(saveTempFile(bytes, "mask") + fragment) as Mask;
const MAX_LABEL = 2 ** 32 - 1;
const LABELS = [0, 5, 5, MAX_LABEL, 0, 70_000];
const EXPECTED = maskFromLabels(LABELS, 3);
const buildMaskTiff = (page: Partial<TiffPageSpec>) =>
  buildTiff([{ width: 3, height: 2, value: (x, y) => LABELS[3 * y + x], ...page }]);
const buildNpy = (array: NpyArray) => Buffer.concat(encodeNpy(array));

function buildNpz(format: string, arrays: Record<string, NpyValues>): Uint8Array {
  const text = buildNpy({ shape: [], values: Buffer.from(format) })
    .toString("latin1")
    .replace("|u1", "|S3");
  const members = Object.entries({ shape: BigInt64Array.of(2n, 3n), ...arrays }).map(([name, values]) => [
    `${name}.npy`,
    buildNpy({ shape: [values.length], values }),
  ]);
  return zipSync({ "format.npy": Buffer.from(text, "latin1"), ...Object.fromEntries(members) });
}

const toInt32Array = (...values: number[]) => Int32Array.from(values);
const CSR = {
  indptr: toInt32Array(0, 2, 4),
  indices: toInt32Array(2, 1, 0, 2),
  data: Uint32Array.of(5, 5, MAX_LABEL, 70_000),
};

describe("TIFF masks", () => {
  it.each(["Uint32", "BigInt64", "Float64"] as const)("keeps labels stored as %s", (type) => {
    expect(readMaskBytes(buildMaskTiff({ type }))).toEqual(EXPECTED);
  });

  it.each<[Partial<TiffPageSpec>, RegExp]>([
    [{ type: "Float32", value: (x, y) => (x * y) / 4 }, /fractional value 0.25 at x 1, y 1.*interpolation/],
    [{ type: "Int16", value: () => -1 }, /negative value -1.*overflowed/],
    [{ type: "Float32", value: () => Number.NaN }, /value NaN/],
    [{ type: "BigInt64", value: () => 2 ** 32 }, /value 4294967296/],
    [{ type: "Float32", value: (x) => 2 ** 24 + x }, /16777216 as a 32-bit float/],
    [{ samples: 3, tags: { 262: [2] } }, /RGB/],
    [{ tags: { 259: [7] } }, /JPEG compression, which changes labels/],
    [{ tags: { 258: [1] } }, /binary/],
    [{ samples: 2 }, /has 2 channels, and a mask has one/],
  ])("names the likely cause (%#)", (page, message) => {
    expect(() => readMaskBytes(buildMaskTiff(page))).toThrow(message);
  });

  it("writes 32 bits, however small the labels", () => {
    const path = saveTempFile("");
    mask.write?.[".tiff"](EXPECTED, path);
    expect(mask.read?.(path)).toEqual(EXPECTED);
    mask.write?.[".tif"](maskFromLabels([1], 1), path);
    expect(openImage(path).read(0, { x: 0, y: 0, width: 1, height: 1 })).toEqual(Uint32Array.of(1));
  });
});

describe("NumPy and SciPy masks", () => {
  it("reads dense arrays in either order, and alone in an archive", () => {
    const dense = buildNpy({ shape: [1, 2, 3], values: BigInt64Array.from(LABELS, BigInt) });
    expect(readMaskBytes(dense)).toEqual(EXPECTED);
    expect(readMaskBytes(zipSync({ "arr_0.npy": dense }))).toEqual(EXPECTED);
    const values = Float64Array.of(0, MAX_LABEL, 5, 0, 5, 70_000);
    expect(readMaskBytes(buildNpy({ shape: [2, 3], values, columnMajor: true }))).toEqual(EXPECTED);
    expect(() => readMaskBytes(buildNpy({ shape: [6], values }))).toThrow(/shape \(6\)/);
  });

  it("reads csr, csc and coo, with entries in any order", () => {
    const data = Float64Array.of(MAX_LABEL, 5, 70_000, 5);
    expect(readMaskBytes(buildNpz("csr", CSR))).toEqual(EXPECTED);
    expect(
      readMaskBytes(buildNpz("csc", { indptr: toInt32Array(0, 1, 2, 4), indices: toInt32Array(1, 0, 1, 0), data })),
    ).toEqual(EXPECTED);
    expect(
      readMaskBytes(buildNpz("coo", { row: toInt32Array(1, 0, 1, 0), col: toInt32Array(0, 1, 2, 2), data })),
    ).toEqual(EXPECTED);
  });

  it.each([
    [buildNpz("dia", CSR), /"dia" format/],
    [buildNpz("csr", { ...CSR, indices: toInt32Array(1, 1, 0, 2) }), /x 1, y 0 twice/],
    [buildNpz("csr", { ...CSR, indices: toInt32Array(1, 3, 0, 2) }), /out of range/],
    [buildNpz("csr", { ...CSR, indptr: toInt32Array(0, 2, 3) }), /do not cover all entries/],
    [buildNpz("csr", { ...CSR, shape: toInt32Array(2, 2 ** 30) }), /shape \(2, 1073741824\)/],
    [buildNpz("csr", CSR).subarray(0, 200), /truncated/],
  ])("rejects a malformed archive (%#)", (bytes, message) => {
    expect(() => readMaskBytes(bytes)).toThrow(message);
  });
});

describe("Cellpose's _seg.npy", () => {
  it.each([3, 4] as const)("reads the masks from pickle protocol %d", (protocol) => {
    expect(readMaskBytes(CELLPOSE_FILES[protocol])).toEqual(maskFromLabels([0, 1, 1, 300, 0, 2], 3));
  });

  it("rejects a pickle that is truncated or has no masks", () => {
    const otherPickle = Buffer.from(CELLPOSE_FILES[4].toString("latin1").replace("masks", "flows"), "latin1");
    expect(() => readMaskBytes(otherPickle)).toThrow(/no numeric array named "masks". Save the masks as TIFF or PNG/);
    expect(() => readMaskBytes(CELLPOSE_FILES[4].subarray(0, -20))).toThrow("truncated");
  });
});

const SQUARES = createSquareGridMask(8);
const SQUARE_LABELS = decodeMask(SQUARES);
const encodeMask = (labels: Mask) => buildNpy({ shape: [labels.height, labels.width], values: decodeMask(labels) });

describe("planes of cells and nuclei", () => {
  const getCell = (x: number, y: number) => SQUARE_LABELS[56 * y + x];
  const getNucleus = (x: number, y: number) => (x % 7 < 3 && y % 7 < 3 ? getCell(x, y) : 0);
  const buildPlanes = (...planes: TiffPageSpec["value"][]) =>
    buildTiff(planes.map((value) => ({ width: 56, height: 56, value })));
  const channelsLast = Uint32Array.from({ length: 2 * 56 * 56 }, (_, index) =>
    (index % 2 ? getNucleus : getCell)((index >> 1) % 56, Math.floor(index / 112)),
  );

  it.each([
    ["nuclei first", buildPlanes(getNucleus, getCell), 2],
    ["cells first, along the last axis", buildNpy({ shape: [1, 56, 56, 2], values: channelsLast }), 1],
  ])("reads the cells unless the path selects the nuclei: %s", (_, bytes, cellPlane) => {
    const nuclei = generateMask(56, 56, getNucleus);
    expect(readMaskBytes(bytes)).toEqual({
      ...SQUARES,
      notes: [expect.stringContaining(`cells in plane ${cellPlane}`)],
    });
    expect(readMaskBytes(bytes, "#objects=nuclei")).toEqual(nuclei);
    expect(readMaskBytes(bytes, `#plane=${3 - cellPlane}`)).toEqual(nuclei);
  });

  it.each<[string, TiffPageSpec["value"]]>([
    ["the same cells", getCell],
    ["a binary image", (x, y) => Math.sign(getNucleus(x, y))],
    ["intensities", (x, y) => getNucleus(x, y) && x + y],
  ])("requires a selection if the other plane has %s", (_, getValue) => {
    expect(() => readMaskBytes(buildPlanes(getValue, getCell))).toThrow(/has 2 channels.*#plane=1/);
  });
});

describe("repairs", () => {
  const setPixels = (labelByIndex: Record<number, number>) =>
    encodeMask(maskFromLabels(Object.assign(SQUARE_LABELS.slice(), labelByIndex), 56));

  it("removes stray fragments, whether they precede or follow their cell", () => {
    const cleaned = readMaskBytes(setPixels({ 6: 64, 62: 64, 3135: 1 }));
    expect(cleaned).toMatchObject(SQUARES);
    expect(mask.listNotes?.(cleaned)).toEqual([
      expect.stringMatching(/Removed 2 stray fragments.*2 pixels of label 64, 1 pixel of label 1\./),
    ]);
  });

  it.each([
    ["many small fragments", setPixels({ 3130: 1, 3131: 2, 3132: 3, 3133: 4, 3134: 5, 3135: 6 }), 70],
    ["a whole cell with a reused label", encodeMask(mapLabels(SQUARES, (label) => (label === 64 ? 1 : label))), 64],
  ])("keeps %s as an error that the path can repair", (_, bytes, cellCount) => {
    expect(sketchMask(readMaskBytes(bytes)).fault).toMatch(/distant pieces.*#relabel=true/);
    expect(sketchMask(readMaskBytes(bytes, "#relabel=true"))).toEqual({ width: 56, height: 56, mostCells: cellCount });
  });

  it("clears the background that the path names", () => {
    const bytes = encodeMask(mapLabels(SQUARES, (label) => label || 99));
    expect(readMaskBytes(bytes, "#background=99")).toEqual(SQUARES);
    expect(() => readMaskBytes(bytes, "#background=98")).toThrow(/#background=98: .*no pixel/);
    expect(() => readMaskBytes(bytes, "#relabel=maybe")).toThrow("true or false");
  });
});
