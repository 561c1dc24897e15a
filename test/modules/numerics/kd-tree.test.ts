import * as fc from "fast-check";
import { expect, test } from "vitest";
import { KdTree } from "../../../modules/numerics/kd-tree.ts";

test("findNearest equals a full sort by distance and coordinates, with ties and duplicates", () => {
  const point = fc.tuple(fc.nat(12), fc.nat(12));
  fc.assert(
    fc.property(
      fc.array(point, { minLength: 8, maxLength: 150, size: "max" }),
      point,
      fc.nat(7),
      (points, [x, y], rank) => {
        const [pointsX, pointsY] = [0, 1].map((axis) => Float64Array.from(points, (coordinates) => coordinates[axis]));
        const tree = new KdTree(Uint32Array.from(points.keys()), pointsX, pointsY);
        tree.findNearest(x, y, rank + 1);
        const getDistance = ([pointX, pointY]) => (pointX - x) ** 2 + (pointY - y) ** 2;
        const expected = points
          .toSorted((a, b) => getDistance(a) - getDistance(b) || a[0] - b[0] || a[1] - b[1])
          .slice(0, rank + 1);
        expect(Array.from(tree.nearestIndices, (index) => points[tree.ids[index]])).toEqual(expected);
        expect([...tree.nearestSquaredDistances]).toEqual(expected.map(getDistance));
      },
    ),
    { seed: 1, numRuns: 100 },
  );
});
