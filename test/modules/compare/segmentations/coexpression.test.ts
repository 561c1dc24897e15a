import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { listExclusivePairs, parseMarkerPair } from "../../../../modules/compare/segmentations/coexpression.ts";
import countCoexpression from "../../../../modules/compare/segmentations/count-coexpression.module.ts";
import { numberColumn, tableRecords } from "../../../../modules/data/table.ts";
import { Random } from "../../../../modules/numerics/random.ts";

test("mutually exclusive pairs are identified by marker name, and counted", async () => {
  expect(listExclusivePairs(["CD3e", "CD34", "CD45RO", "cd20", "Pan-CK"])).toEqual([
    ["CD3e", "cd20"],
    ["CD3e", "Pan-CK"],
  ]);
  for (const rule of ["CD3 CD20", "CD3+", "CD3+ CD20-", "CD3+ CD3+"])
    expect(() => parseMarkerPair(rule)).toThrow("Use the form");
  const random = new Random(0);
  const createMarkerColumn = (name, from, to) =>
    numberColumn(
      name,
      Array.from(
        { length: 1000 },
        (_, cell) => (cell >= from && cell < to ? 200 : 5) * Math.exp(0.2 * random.normal()),
      ),
      "marker",
    );
  const cells = {
    rows: 1000,
    columns: [
      createMarkerColumn("CD3", 0, 300),
      createMarkerColumn("CD20", 250, 500),
      createMarkerColumn("CD19", 0, 0),
    ],
  };
  expect(tableRecords((await apply(countCoexpression, { cells, pairs: ["CD3+ CD20+", "CD3+ CD19+"] })).pairs)).toEqual([
    { pair: "CD3+ CD20+", either: 500, both: 50, share: 0.1 },
    { pair: "CD3+ CD19+", either: 300, both: 0, share: Number.NaN },
  ]);
});
