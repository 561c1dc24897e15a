import * as fc from "fast-check";
import { expect, it } from "vitest";
import { serial } from "../../../engine/module/index.ts";
import { numberColumn, tableRecords, takeRows, textColumn } from "../../../modules/data/table.ts";
import { Random } from "../../../modules/numerics/random.ts";
import neighborVote from "../../../modules/phenotype/neighbor-vote.module.ts";

function createInputs(names: string[], neighborLists: number[][]) {
  const key = numberColumn("cell", [...names.keys()], "key");
  const indices = Int32Array.from(neighborLists.flat());
  const cells = { rows: names.length, columns: [key] };
  return {
    neighbors: { cells, k: neighborLists[0].length, indices, distances: new Float32Array(indices.length) },
    labels: { rows: names.length, columns: [key, textColumn("label", names)] },
  };
}

async function runVote(inputTables: ReturnType<typeof createInputs>, ks: (number | undefined)[], include_self = false) {
  const results = await neighborVote.runBatch(
    ks.map((k) => ({ ...inputTables, k, include_self })),
    { parallel: serial },
  );
  return results.map(({ labels }) =>
    tableRecords(labels)
      .map(({ label }) => label)
      .join(""),
  );
}

const fourCells = createInputs(
  [..."abbc"],
  [
    [3, 1, 2],
    [0, 2, 3],
    [3, 0, 1],
    [1, 0, 2],
  ],
);

it("assigns the most frequent label, and resolves ties to the nearest neighbor", async () => {
  expect(await runVote(fourCells, [undefined, 2])).toEqual(["bacb", "cacb"]);
  expect(await runVote(fourCells, [1, 4], true)).toEqual(["abbc", "bbbb"]);
});

it("matches a naive count for any row order of the label table", async () => {
  const checkAgainstNaiveCount = async (seed: number, ks: number[], includeSelf: boolean) => {
    const random = new Random(seed);
    const names = Array.from({ length: 12 }, () => "abcd"[random.below(4)]);
    const neighborLists = names.map((_, cell) => [...random.permutation(12)].filter((other) => other !== cell));
    const voteNaively = (cell: number, k: number) => {
      const voters = [...(includeSelf ? [cell] : []), ...neighborLists[cell]].slice(0, k).map((voter) => names[voter]);
      const votes = voters.map((name) => voters.filter((other) => other === name).length);
      return voters[votes.indexOf(Math.max(...votes))];
    };
    const inputTables = createInputs(names, neighborLists);
    const labels = takeRows(inputTables.labels, random.permutation(12)) as typeof inputTables.labels;
    expect(await runVote({ ...inputTables, labels }, ks, includeSelf)).toEqual(
      ks.map((k) => names.map((_, cell) => voteNaively(cell, k)).join("")),
    );
  };
  const ks = fc.array(fc.integer({ min: 1, max: 11 }), { minLength: 1 });
  await fc.assert(fc.asyncProperty(fc.nat(), ks, fc.boolean(), checkAgainstNaiveCount), { seed: 1 });
});

it("rejects a k that is too large, and cells without a label", async () => {
  await expect(runVote(fourCells, [4])).rejects.toThrow(/only 3 were found/);
  await expect(runVote({ ...fourCells, labels: createInputs([..."abb"], [[]]).labels }, [1])).rejects.toThrow(
    /1 of the 4 cells/,
  );
  await expect(runVote({ ...fourCells, labels: createInputs(["a", "", "b", "c"], [[]]).labels }, [1])).rejects.toThrow(
    /Row 2 .* no label/,
  );
});
