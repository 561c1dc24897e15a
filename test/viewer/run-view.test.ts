import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { imageFromPlanes } from "../../modules/data/image.ts";
import { maskFromLabels } from "../../modules/data/mask-builder.ts";
import { writeTiffMask } from "../../modules/io/tiff/mask.ts";
import { writeTiff } from "../../modules/io/tiff/write.ts";
import { formatCommandLine } from "../../viewer/server/command-line.ts";
import { findRun } from "../../viewer/server/find-run.ts";
import readPixels from "../../viewer/server/pixel-worker.ts";
import { RunView } from "../../viewer/server/run-view.ts";
import { decodePixels } from "../../viewer/shared/tiles.ts";
import { runPipelineCli } from "../support/cli.ts";
import { createTempDirectory } from "../support/directories.ts";
import { catalog } from "../support/project.ts";

const [WIDTH, HEIGHT] = [120, 4];
const PIPELINE = `
name: two-masks
axes: { method: [first, second] }
steps:
  measure:
    use: featurize
    with: { image: image.tiff, mask: { pick: { first: first.tiff, second: second.tiff }, at: { method: $method } } }
  types:
    use: gmm-gate
    with: { cells: $measure.cells, gates: { types: { T: CD3+ }, thresholds: { CD3: 5 } } }
outputs: { "{method}.csv": $types.labels }
`;
const directory = createTempDirectory({ "p.yaml": PIPELINE });
const createPlane = (getValue) => new Uint16Array(WIDTH * HEIGHT).map((_, pixel) => getValue(pixel % WIDTH));
const openView = () =>
  new RunView(
    findRun({ results: join(directory, "results"), cache: join(directory, ".segflow") }),
    catalog,
    readPixels,
  );
let view: RunView;

beforeAll(async () => {
  // The left half is CD3+. The second mask has the cells of the first with their labels reversed, and lacks the last.
  writeTiff(
    imageFromPlanes({ width: WIDTH, height: HEIGHT, channels: ["CD3"] }, [createPlane((x) => (x < 60 ? 9 : 1))]),
    join(directory, "image.tiff"),
  );
  writeTiffMask(
    maskFromLabels(
      createPlane((x) => 1 + (x >> 2)),
      WIDTH,
    ),
    join(directory, "first.tiff"),
  );
  writeTiffMask(
    maskFromLabels(
      createPlane((x) => 29 - (x >> 2)),
      WIDTH,
    ),
    join(directory, "second.tiff"),
  );
  await runPipelineCli(directory, "p.yaml");
  view = openView();
});

test("the cells of unrelated masks are matched by position, not by label", async () => {
  const listTypes = async (row) => (await view.traceCellType(0, "two-masks", row)).map(({ type }) => type);
  expect([await listTypes(0), await listTypes(20), await listTypes(29)]).toEqual([
    ["T", "T"],
    ["Unknown", "Unknown"],
    ["Unknown", ""],
  ]);
});

test("a tile has the image's pixels, and a modified image is reported", async () => {
  const { offset, scale, codes } = decodePixels(
    (await view.images.readTile("two-masks", 0, { level: 1, column: 0, row: 0 })).buffer,
  );
  expect([codes.length, offset + scale * codes[29] ** 2, offset + scale * codes[30] ** 2]).toEqual([
    120,
    expect.closeTo(9),
    1,
  ]);
  await expect(view.images.readTile("two-masks", 1, { level: 0, column: 0, row: 0 })).rejects.toThrow("has no tile");
  expect((await view.images.describeImage("two-masks")).warning).toBeUndefined();
  writeFileSync(join(directory, "image.tiff"), readFileSync(join(directory, "image.tiff")));
  expect((await view.images.describeImage("two-masks")).warning).toContain("image.tiff was modified after this run");
});

test("an inline tree is saved to a new file, which the rerun's options bind", async () => {
  writeFileSync(join(directory, "gates-edited.yaml"), "types: { Other: CD20+ }\n");
  const { contents, version } = await view.getGatesEditor().load();
  expect(contents).toEqual([{ marker: "CD3", value: 5 }]);
  await view.getGatesEditor().save([{ marker: "CD3", value: 20 }], version);
  const command = formatCommandLine(await view.getRerunOptions());
  expect(command).toBe("segflow run p.yaml --set types.gates=gates-edited-2.yaml");
  await runPipelineCli(directory, ...command.split(" ").slice(2));
  expect(await openView().traceCellType(0, "two-masks", 0)).toMatchObject([{ type: "Unknown" }, { type: "Unknown" }]);
  expect(readFileSync(join(directory, "gates-edited.yaml"), "utf8")).toBe("types: { Other: CD20+ }\n");
});
