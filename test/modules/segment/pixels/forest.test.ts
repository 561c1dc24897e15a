import { describe, expect, it } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { FEATURES_PER_CHANNEL, LEAF_SENTINEL } from "../../../../modules/data/classifier.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { computePixelFeatures } from "../../../../modules/segment/pixels/features/pixel-features.ts";
import { computeProbabilityMaps } from "../../../../modules/segment/pixels/forest/classify.ts";
import { growForest } from "../../../../modules/segment/pixels/forest/grow-forest.ts";
import { createGridImage, reverseOrderParallel } from "./support.ts";

const settings = { trees: 10, favorUseful: false, seed: 0 };

function predictProbability(trees: readonly Uint32Array[], row: Uint8Array, outcome: number): number {
  const votes = trees.map((tree) => {
    let index = 0;
    while (tree[index] !== LEAF_SENTINEL)
      index = 2 * (tree[index + 1] + Number(row[tree[index] >>> 8] > (tree[index] & 255)));
    return (tree[index + 1] >>> (8 * outcome)) & 255;
  });
  return Math.round(votes.reduce((sum, vote) => sum + vote) / trees.length);
}

function createRandomRows(rowCount: number, featureCount: number, seed: string): Uint8Array[] {
  const random = new Random(seed);
  return Array.from({ length: rowCount }, () => new Uint8Array(featureCount).map(() => random.below(256)));
}

describe("a forest", () => {
  it("splits midway between two classes", () => {
    const rows = Array.from({ length: 60 }, (_, index) => Uint8Array.of([10, 20, 200][index % 3]));
    const [tree] = growForest(
      rows,
      rows.map(([code]) => (code > 100 ? 3 : 0)),
      settings,
      serial,
    );
    expect([...tree]).toEqual([109, 1, LEAF_SENTINEL, 0xff, LEAF_SENTINEL, 0xff000000]);
  });

  it("learns a rule of two features among noise", () => {
    const getTrueClass = (row: Uint8Array) => Number(row[1] > 80) + 2 * Number(row[6] > 150);
    const rows = createRandomRows(2000, 9, "train");
    const trees = growForest(rows, rows.map(getTrueClass), settings, serial);
    const correctRows = createRandomRows(500, 9, "test").filter(
      (row) => predictProbability(trees, row, getTrueClass(row)) > 127,
    );
    expect(correctRows.length).toBeGreaterThan(490);
  });

  it("predicts the class proportions when the features are constant", () => {
    const rows = Array.from({ length: 1000 }, () => Uint8Array.of(7, 7));
    const trees = growForest(
      rows,
      rows.map((_, index) => Number(index % 4 === 0)),
      { ...settings, favorUseful: true },
      serial,
    );
    expect(predictProbability(trees, rows[0], 1) / 255).toBeCloseTo(0.25, 1);
  });

  it("respects the minimum leaf size", () => {
    const rows = createRandomRows(300, 4, "leaves");
    const trees = growForest(
      rows,
      rows.map((_, index) => index % 2),
      { ...settings, minLeafSize: 50 },
      serial,
    );
    for (const tree of trees)
      expect(tree.filter((word, index) => index % 2 === 0 && word === LEAF_SENTINEL).length).toBeLessThanOrEqual(6);
  });

  it("splits on uninformative channels less often with favorUseful", () => {
    const rows = createRandomRows(1000, 4 * FEATURES_PER_CHANNEL, "favour");
    const classes = rows.map((row) => Number(row.subarray(0, 5).reduce((sum, code) => sum + code) > 640));
    const countUninformativeSplits = (favorUseful: boolean) =>
      growForest(rows, classes, { ...settings, favorUseful }, serial)
        .flatMap((tree) => [...tree].filter((word, index) => index % 2 === 0 && word !== LEAF_SENTINEL))
        .filter((split) => split >>> 8 >= FEATURES_PER_CHANNEL).length;
    expect(countUninformativeSplits(true)).toBeLessThan(countUninformativeSplits(false) / 2);
  });

  it("depends on its seed, and not on the threads", () => {
    const rows = createRandomRows(200, 9, "seeds");
    const growWithSeed = (seed: number, parallel = serial) =>
      growForest(
        rows,
        rows.map((_, index) => index % 3),
        { trees: 4, favorUseful: true, seed },
        parallel,
      );
    expect(growWithSeed(1, reverseOrderParallel)).toEqual(growWithSeed(1));
    expect(growWithSeed(2)).not.toEqual(growWithSeed(1));
  });

  it("classifies an image as a naive tree traversal does, at any tile size", () => {
    const source = { image: createGridImage(), channels: [1, 0], pixelSize: 1 };
    const random = new Random("places");
    const [x, y] = [source.image.width, source.image.height].map((side) =>
      new Uint32Array(400).map(() => random.below(side)),
    );
    const features = computePixelFeatures(source, { x, y }, serial);
    const featureCount = 2 * FEATURES_PER_CHANNEL;
    const rows = Array.from(x, (_, index) => features.subarray(index * featureCount, (index + 1) * featureCount));
    const [forestX, forestY] = [x, y].map((coordinates) =>
      growForest(
        rows,
        coordinates.map((index) => index % 2),
        settings,
        serial,
      ),
    );
    const forests = [
      { maps: ["a", "b"], trees: forestX },
      { maps: ["c"], trees: forestY.slice(3) },
    ];
    const maps = computeProbabilityMaps(source, forests, serial);
    expect(rows.map((_, index) => maps.map((map) => map[y[index] * source.image.width + x[index]]))).toEqual(
      rows.map((row) => [
        predictProbability(forestX, row, 0),
        predictProbability(forestX, row, 1),
        predictProbability(forestY.slice(3), row, 0),
      ]),
    );
    expect(
      Buffer.concat(computeProbabilityMaps(source, forests, reverseOrderParallel, 21)).equals(Buffer.concat(maps)),
    ).toBe(true);
  });
});
