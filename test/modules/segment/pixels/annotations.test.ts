import { join } from "node:path";
import { encode } from "fast-png";
import { describe, expect, it } from "vitest";
import { annotations } from "../../../../modules/ports/annotations.type.ts";
import annotatePixels from "../../../../modules/segment/pixels/annotate-pixels.module.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { createFloatImage, task } from "./support.ts";

const image = createFloatImage(6, 5, { DAPI: (x) => x }, 1);

/** Returns the training pixels' class codes as one string per image row, with "." for an unlabeled pixel. */
async function renderTrainingClasses(file: string | Uint8Array): Promise<string[]> {
  const parsedAnnotations = await annotations.read?.(join(createTempDirectory({ drawn: file }), "drawn"));
  const args = { image, panel: undefined, annotations: parsedAnnotations ?? { shapes: [] }, pixels: 100, seed: 0 };
  const { x, y, classes } = (await annotatePixels.run(args, task)).training;
  const rows = Array.from({ length: 5 }, () => Array(6).fill("."));
  for (const [index, classIndex] of classes.entries()) rows[y[index]][x[index]] = classIndex + 1;
  return rows.map((row) => row.join(""));
}

const createFeature = (name: string, type: string, coordinates: unknown, extraProperties = {}) => ({
  type: "Feature",
  geometry: { type, coordinates },
  properties: { objectType: "annotation", classification: { name }, ...extraProperties },
});
const createCollection = (...features: unknown[]) => JSON.stringify({ type: "FeatureCollection", features });
const createRing = (left: number, top: number, right: number, bottom: number) =>
  [left, right, right, left, left].map((x, index) => [x, index === 2 || index === 3 ? bottom : top]);
const encodeScribbles = (width: number, ...values: number[]) =>
  encode({ width, height: 5, channels: 1, data: new Uint8Array(5 * width).map((_, index) => values[index] ?? 0) });

describe("GeoJSON", () => {
  it("fills polygons but not their holes, and clips them at the image's edge", async () => {
    const file = createCollection(
      createFeature("Cytoplasm", "Polygon", [createRing(1, 1, 8, 4), createRing(2, 2, 4, 3)]),
    );
    expect(await renderTrainingClasses(file)).toEqual(["......", ".33333", ".3..33", ".33333", "......"]);
  });

  it("rasterizes lines and points, and gives the smaller shape precedence", async () => {
    const file = createCollection(
      createFeature("membrane", "LineString", [
        [0.5, 0.5],
        [3.5, 3.5],
      ]),
      createFeature("NUCLEI", "MultiPoint", [
        [5.2, 0.9],
        [0, 2],
      ]),
      createFeature("Background", "MultiPolygon", [[createRing(0, 2, 6, 3)], [createRing(4, 4, 6, 5)]]),
    );
    expect(await renderTrainingClasses(file)).toEqual(["1....2", ".1....", "241444", "...1..", "....44"]);
  });

  it("reads a bare list, older and derived classes, and skips features with no pixel class", async () => {
    const createPoint = (x: number, properties: object) => ({ ...createFeature("", "Point", [x, 0]), properties });
    const file = JSON.stringify([
      createPoint(0, { classification: { names: ["Tumor", "Positive"] } }),
      createPoint(1, { classification: "Stromal nucleus" }),
      createPoint(2, { name: "stroma" }),
      createPoint(3, { classification: { name: "Ignore*" } }),
      createPoint(4, { objectType: "cell", classification: { name: "CD8" } }),
      createPoint(5, { name: "region 1" }),
    ]);
    expect((await renderTrainingClasses(`\uFEFF${file}`))[0]).toBe("876...");
  });

  it.each([
    [
      createCollection(createFeature("Membrame", "Point", [1, 1])),
      /feature 1 has the class "Membrame".*Did you mean "membrane"/,
    ],
    [
      createCollection(createFeature("nucleus", "Point", [7, 1])),
      /nucleus at x 7, y 1 lies outside the image, which is 6 by 5/,
    ],
    [createCollection(createFeature("nucleus", "Polygon", [createRing(0, 0, 1e15, 1e15)])), /lies outside the image/],
    [createCollection(createFeature("nucleus", "Polygon", [1, 2])), /feature 1 has coordinates that don't match/],
    [createCollection(createFeature("nucleus", "Point", ["1", null])), /not two numbers/],
    [createCollection(createFeature("nucleus", "Circle", [1, 1])), /unknown type "Circle"/],
    [createCollection({ type: "Feature", geometry: null }), /no annotation with a class/],
    [createCollection(), /mark no pixel/],
    ['{"type": "Feat', /not valid JSON/],
  ])("reports invalid annotations (%#)", async (file, message) => {
    await expect(renderTrainingClasses(file)).rejects.toThrow(message);
  });
});

describe("scribbles", () => {
  it("mark each pixel with its value's class", async () => {
    expect((await renderTrainingClasses(encodeScribbles(6, 1, 1, 0, 2, 9, 3)))[0]).toBe("11.293");
  });

  it("must have the documented values, and the image's size", async () => {
    await expect(renderTrainingClasses(encodeScribbles(6, 255))).rejects.toThrow(/value 255.*1 membrane, 2 nucleus/);
    await expect(renderTrainingClasses(encodeScribbles(4, 1))).rejects.toThrow(/6 by 5.*4 by 5/);
  });
});
