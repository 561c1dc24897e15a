import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { type Parallel, serial } from "../../../engine/module/index.ts";
import { type Image, imageFromPlanes, type Pixels } from "../../../modules/data/image.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";
import type { Panel } from "../../../modules/data/panel.ts";
import { numbersNamed, tableRecords } from "../../../modules/data/table.ts";
import featurize from "../../../modules/features/featurize.module.ts";
import { openImage } from "../../../modules/io/open-image.ts";
import { writeTiff } from "../../../modules/io/tiff/write.ts";
import { Random } from "../../../modules/numerics/random.ts";
import { mean, median } from "../../../modules/numerics/statistics.ts";
import { saveTempFile } from "../io/tiff/build-tiff.ts";

const STATISTICS = ["mean", "median"] as const;
const createImage = (width: number, ...planes: Pixels[]) =>
  imageFromPlanes({ width, height: planes[0].length / width, channels: planes.map((_, index) => `c${index}`) }, planes);
const createMask = (labels: ArrayLike<number>, width: number): Mask => ({
  ...maskFromLabels(labels, width),
  checked: true,
});
const runFeaturize = async (image: Image, mask: Mask, statistic: "mean" | "median" = "mean", panel?: Panel) =>
  (await featurize.run({ image, mask, panel, statistic }, { parallel: serial })).cells;

/** A `Parallel` that runs the chunks in reverse order, alternating between two slots. */
const reverseOrderParallel: Parallel = {
  slots: 2,
  team(job, args, lead) {
    const workers = [job.start(args, 0), job.start(args, 1)];
    return lead((chunks, stage = 0) => {
      for (let chunk = chunks - 1; chunk >= 0; chunk--) workers[chunk % 2](chunk, stage);
    });
  },
};

describe("featurize", () => {
  const image = createImage(3, Uint8Array.of(1, 2, 9, 6, 50, 9, 50, 50, 3), Float32Array.of(0, 0, 1, 0, 0, 2, 0, 0, 6));
  const mask = createMask([70_000, 70_000, 4, 70_000, 0, 4, 0, 0, 4], 3);

  it("returns each cell's label, intensities and shape", async () => {
    const cells = await runFeaturize(image, mask);
    expect(cells.origins).toEqual([mask.origin]);
    // The expected shape of the second cell comes from scikit-image's regionprops.
    const expectShape = (major: number, minor: number, eccentricity: number) => ({
      major_axis: expect.closeTo(major, 7),
      minor_axis: expect.closeTo(minor, 7),
      eccentricity: expect.closeTo(eccentricity, 7),
    });
    expect(tableRecords(cells)).toEqual([
      { cell: 4, c0: 7, c1: 3, area: 3, centroid_x: 2, centroid_y: 1, ...expectShape(4 * Math.sqrt(2 / 3), 0, 1) },
      {
        cell: 70_000,
        c0: 3,
        c1: 0,
        area: 3,
        centroid_x: 1 / 3,
        centroid_y: 1 / 3,
        ...expectShape(2.30940108, 1.33333333, 0.81649658),
      },
    ]);
    expect([...numbersNamed(await runFeaturize(image, mask, "median"), "c0")]).toEqual([9, 2]);
  });

  it("returns zero axes and eccentricity for a single pixel", async () => {
    const [cell] = tableRecords(await runFeaturize(createImage(1, Uint8Array.of(5)), createMask([1], 1)));
    expect(cell).toMatchObject({ c0: 5, major_axis: 0, minor_axis: 0, eccentricity: 0 });
  });

  it("follows the panel's order, names and roles, and never reads an ignored channel", async () => {
    const rows: Panel["rows"] = [
      { channel: "c", name: "DNA", role: "nuclear" },
      { channel: "b", name: "junk", role: "ignore" },
      { channel: "a", name: "ECAD", role: "membrane" },
    ];
    const read: Image["read"] = (channel, window) =>
      channel === 1 ? expect.unreachable() : image.read(channel / 2, window);
    const { columns } = await runFeaturize({ ...image, channels: ["a", "b", "c"], read }, mask, "mean", { rows });
    expect(columns.slice(0, 4)).toMatchObject([
      { name: "cell", role: "key" },
      { name: "DNA", role: "nuclear", values: Float64Array.of(3, 0) },
      { name: "ECAD", role: "marker", values: Float64Array.of(7, 3) },
      { name: "area", role: "geometry" },
    ]);
  });

  it("agrees with a naive implementation for every pixel type", async () => {
    const arrayTypes = [
      Uint8Array,
      Int8Array,
      Uint16Array,
      Int16Array,
      Uint32Array,
      Int32Array,
      Float32Array,
      Float64Array,
    ];
    const size = fc.integer({ min: 1, max: 13 });
    const types = fc.array(fc.constantFrom(...arrayTypes), { minLength: 1, maxLength: 9 });
    const property = fc.asyncProperty(size, size, types, fc.nat(), async (width, height, channelTypes, seed) => {
      const random = new Random(seed);
      const generatePixels = (generateValue: () => number) => Array.from({ length: width * height }, generateValue);
      const labels = generatePixels(() => random.below(4)).with(0, 1);
      const planes = channelTypes.map(
        (arrayType) => new arrayType(generatePixels(() => random.uniform(-(2 ** 31), 2 ** 31))),
      );
      for (const statistic of STATISTICS) {
        for (const record of tableRecords(
          await runFeaturize(createImage(width, ...planes), createMask(labels, width), statistic),
        )) {
          for (const [channel, plane] of planes.entries()) {
            const pixels = Array.from(plane).filter((_, index) => labels[index] === record.cell);
            expect(record[`c${channel}`]).toBeCloseTo({ mean, median }[statistic](pixels), 4);
          }
        }
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 40 });
  });

  it.each([
    ["few distinct values", [0, 1, 2]],
    ["the extremes of 16 bits", [0, 65_534, 65_535]],
  ])("computes exact medians of integer pixels with %s, at any area", async (_, levels) => {
    const random = new Random(levels);
    const areas = [...Array.from({ length: 80 }, (_, index) => 1 + (index % 20)), 2 ** 17, 2 ** 17 + 1];
    const cells = areas.map((area) => Array.from({ length: area }, () => levels[random.below(levels.length)]));
    const labels = cells.flatMap((pixels, cell) => pixels.map(() => cell + 1));
    const image = createImage(labels.length, Uint16Array.from(cells.flat()));
    const table = await runFeaturize(image, createMask(labels, labels.length), "median");
    expect([...numbersNamed(table, "c0")]).toEqual(cells.map(median));
  });

  it("measures dim cells exactly beside very bright pixels", async () => {
    const plane = Float64Array.of(3e38, 1e-3, 3e-3, 1e12, 1e-30, 0, -1e20, 7);
    const cells = await runFeaturize(
      createImage(8, plane, new Uint8Array(8).fill(2)),
      createMask([0, 1, 1, 2, 3, 4, 0, 5], 8),
    );
    const errors = [2e-3, 1e12, 1e-30, 0, 7].map(
      (exact, cell) => Math.abs(numbersNamed(cells, "c0")[cell] - exact) - 1e-7 * exact,
    );
    expect(Math.max(...errors)).toBeLessThanOrEqual(0);
    expect([...numbersNamed(cells, "c1")]).toEqual([2, 2, 2, 2, 2]);
  });

  it.each(STATISTICS)(
    "ignores background NaN in the %s, and rejects non-finite pixels in a cell",
    async (statistic) => {
      const nonFiniteImage = createImage(
        4,
        new Uint8Array(4),
        Float32Array.of(Number.NaN, 2, Number.POSITIVE_INFINITY, 3),
      );
      expect([
        ...numbersNamed(await runFeaturize(nonFiniteImage, createMask([0, 1, 0, 2], 4), statistic), "c1"),
      ]).toEqual([2, 3]);
      await expect(runFeaturize(nonFiniteImage, createMask([0, 1, 8, 8], 4), statistic)).rejects.toThrow(
        /"c1" has NaN or infinite pixels in cell 8/,
      );
    },
  );

  it.each(STATISTICS)("returns the same %s alone and in a shared batch, across bands", async (statistic) => {
    const [width, height] = [16_384, 20];
    const random = new Random(1);
    const noise = new Float32Array(width * height).map(() => 2 ** random.uniform(-20, 20));
    const path = saveTempFile("");
    writeTiff(createImage(width, ...[0, 1, 2, 3, 4].map((shift) => noise.slice().copyWithin(0, shift))), path);
    const masks = [500, 777].map((size) =>
      createMask(
        noise.map((_, index) => Math.floor((index % width) / size)),
        width,
      ),
    );
    const batch = masks.map((mask) => ({ image: openImage(path), mask, panel: undefined, statistic }));
    const batchResults = await featurize.runBatch(batch, { parallel: reverseOrderParallel });
    for (const [index, { image, mask }] of batch.entries())
      expect(batchResults[index].cells).toEqual(await runFeaturize(image, mask, statistic));
    const expected = { mean, median }[statistic](noise.filter((_, index) => Math.floor((index % width) / 500) === 1));
    expect(numbersNamed(batchResults[0].cells, "c0")[0] / expected).toBeCloseTo(1, 7);
  });

  it("rejects incompatible inputs", async () => {
    await expect(runFeaturize(image, createMask([1, 2], 2))).rejects.toThrow(
      /mask is 2 by 1 pixels, and the image is 3 by 3/,
    );
    await expect(runFeaturize(image, createMask(new Uint8Array(9), 3))).rejects.toThrow(/empty/);
    await expect(runFeaturize({ ...image, channels: ["CD3", "area"] }, mask)).rejects.toThrow(/named "area"/);
    const background = maskFromLabels(new Uint8Array(400).fill(9).with(210, 1), 20);
    await expect(runFeaturize(createImage(20, new Uint8Array(400)), background)).rejects.toThrow(/background/);
  });
});

it("medians count the pixels that are 0, among positive and negative ones", async () => {
  const pixel = fc.oneof(fc.constant(0), fc.integer({ min: -2, max: 9 }));
  await fc.assert(
    fc.asyncProperty(fc.array(pixel, { minLength: 1, maxLength: 8 }), async (pixels) => {
      const { length } = pixels;
      const cells = await runFeaturize(
        createImage(length, Float32Array.from(pixels)),
        createMask(
          pixels.map(() => 1),
          length,
        ),
        "median",
      );
      const sorted = pixels.toSorted((a, b) => a - b);
      expect(numbersNamed(cells, "c0")[0]).toBe((sorted[length >> 1] + sorted[(length - 1) >> 1]) / 2);
    }),
    { seed: 1, numRuns: 150 },
  );
});
