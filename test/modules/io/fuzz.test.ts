import { encode } from "fast-png";
import { zipSync } from "fflate";
import { it } from "vitest";
import { encodeNpy, type NpyValues } from "../../../modules/io/npy.ts";
import { expectOnlyInputErrors } from "../../support/fuzz.ts";
import { buildImcText, buildMcd, buildOmeZarr, writeTempZarr } from "./build-fixtures.ts";
import { buildRoi, CELLPOSE_FILES } from "./masks/fixtures.ts";
import { buildTiff, saveTempFile, type TiffPageSpec } from "./tiff/build-tiff.ts";

const page: TiffPageSpec = { width: 20, height: 9, value: (x, y) => (x >> 2) * y };
const buildDescribedTiff = (description: string, extraTags: TiffPageSpec["tags"] = {}) =>
  buildTiff([
    { width: 3, height: 2, tags: { 270: description, ...extraTags } },
    { width: 3, height: 2 },
  ]);
const buildNpy = (values: NpyValues, shape = [values.length]) => Buffer.concat(encodeNpy({ shape, values }));
const png = encode({ width: 3, height: 2, channels: 1, data: Uint8Array.of(0, 1, 1, 2, 0, 3) });
const saveTempFiles = (files: Record<string, Uint8Array | string>) =>
  Object.entries(files).map(([name, bytes]) => saveTempFile(bytes, name));

it("returns pixels or throws a clear error for damaged images", () => {
  const ome = '<Pixels SizeX="3" SizeY="2" SizeC="2" SizeZ="1"><TiffData IFD="0" FirstC="0" PlaneCount="2"/></Pixels>';
  const labels = { 50838: [12, 2, 2], 50839: Buffer.from("JIJIlbal\x02\0\0\0a\0b\0") };
  const samples = saveTempFiles({
    "plain.tif": buildTiff([{ ...page, rowsPerStrip: 5 }, page]),
    "lzw.tif": buildTiff([{ ...page, compression: 5, predictor: 2, rowsPerStrip: 5 }], { littleEndian: false }),
    "deflate.tif": buildTiff([{ ...page, compression: 8, tile: [16, 16], type: "Float32", predictor: 3 }], {
      big: true,
    }),
    "packbits.tif": buildTiff([{ ...page, compression: 32773, samples: 2 }]),
    "ome.tif": buildDescribedTiff(`<OME><Image>${ome}</Image></OME>`),
    "imagej.tif": buildDescribedTiff("ImageJ=1.54\nimages=2\nchannels=2\nslices=1", labels),
    "shaped.tif": buildDescribedTiff('{"shape": [2, 2, 3], "axes": "CYX", "truncated": true}'),
    "slide.mcd": buildMcd([{ name: "ROI", width: 3, height: 2 }]),
    "roi.txt": buildImcText(3, 2),
    "grey.png": png,
  });
  const zarr = writeTempZarr(buildOmeZarr("cyx", [1], ["DNA"]));
  return expectOnlyInputErrors("test/support/read-pixels.ts#readPixels", [...samples, zarr], { trials: 150 });
});

it("returns labels or throws a clear error for damaged masks", () => {
  const dense = buildNpy(Int32Array.of(0, 1, 1, 2, 0, 3), [2, 3]);
  const buildSparseNpz = (format: string, arrays: Record<string, number[]>) => {
    const text = Buffer.from(buildNpy(Buffer.from(format), []).toString("latin1").replace("|u1", "|S3"), "latin1");
    const members = Object.entries({ shape: [2, 3], data: [1, 2], ...arrays });
    const files = members.map(([name, values]) => [`${name}.npy`, buildNpy(Int32Array.from(values))]);
    return zipSync({ "format.npy": text, ...Object.fromEntries(files) }, { level: 0, mtime: "2020-01-01" });
  };
  const samples = saveTempFiles({
    "mask.tif": buildTiff([{ ...page, compression: 8, type: "Int32" }]),
    "dense.npy": dense,
    "cellpose_seg.npy": CELLPOSE_FILES[4],
    "polygon.roi": buildRoi({ type: 0, points: [1, 1, 5, 1, 5, 4] }),
    "rois.zip": zipSync(
      { "1.roi": buildRoi({ type: 1, path: [0, 1, 1, 1, 5, 1, 2, 5, 4, 1, 4, 4] }) },
      { level: 0, mtime: "2020-01-01" },
    ),
    "dense.npz": zipSync({ "arr_0.npy": dense }, { mtime: "2020-01-01" }),
    "csr.npz": buildSparseNpz("csr", { indptr: [0, 1, 2], indices: [2, 0] }),
    "coo.npz": buildSparseNpz("coo", { row: [0, 1], col: [2, 0] }),
  });
  return expectOnlyInputErrors("modules/ports/mask.type.ts#mask.read", samples, { trials: 150 });
});
