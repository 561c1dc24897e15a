// Scores a robustness run on mibi-breast-cohort, as docs/worked-examples.md describes it. Prints the correlation of each
// field's shares with the published ones, and how often the run's claims hold when the fields' groups are shuffled.
// Usage: SEGFLOW_DATA=... node test/bench/breast-cohort.ts RESULTS_DIRECTORY [SHUFFLE_COUNT]

import { join } from "node:path";
import { apply } from "../../engine/run/apply.ts";
import { columnNamed, keyedLike, tableFromRecords, tableRecords } from "../../modules/data/table.ts";
import { parseClaims } from "../../modules/io/parse-claims.ts";
import { readYamlFile } from "../../modules/io/yaml-file.ts";
import { Random } from "../../modules/numerics/random.ts";
import { mean, median, sum } from "../../modules/numerics/statistics.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import testClaims from "../../modules/robustness/claims/test-claims.module.ts";
import { getDatasetPath, REPOSITORY_ROOT } from "../support/directories.ts";

const [resultsDirectory, shuffleCount = 1000] = process.argv.slice(2);
const PUBLISHED_NAMES = {
  Immune: "immune",
  Tumour: "tumor",
  Myoepithelial: "myoep",
  Fibroblast: "fibroblast",
  Endothelial: "endothelial",
};

/** Returns Spearman's correlation, with the mean rank for tied values. */
function computeSpearman(first: readonly number[], second: readonly number[]): number {
  const [a, b] = [first, second].map((values) =>
    values.map((value) => mean(values.map((other) => Math.sign(value - other)))),
  );
  const multiply = (x: number[], y: number[]) => sum(x.map((value, index) => value * y[index]));
  return multiply(a, b) / Math.sqrt(multiply(a, a) * multiply(b, b));
}

const counts = tableRecords(await readTable(join(resultsDirectory, "tables/sample_counts.csv")));
const publishedRows = tableRecords(await readTable(getDatasetPath("mibi-breast-cohort/published.csv")));
const published = counts.map(({ sample }) => publishedRows.find((row) => row.sample === sample) ?? {});
const groups = ["normal", "nonprogressor", "progressor", "IBC_recurrence"];
console.log(`| Type | Spearman | ${groups.join(" | ")} |`);
for (const [type, name] of Object.entries(PUBLISHED_NAMES)) {
  const shares = counts.map((row) => (100 * Number(row[type])) / Number(row.cells));
  const publishedShares = published.map((row) => (100 * Number(row[`Total_${name}_cells`])) / Number(row.Total_cells));
  const medians = groups.map((group) => {
    const [ours, theirs] = [shares, publishedShares].map((values) =>
      median(values.filter((_, row) => counts[row].group === group)).toFixed(0),
    );
    return `${ours} (${theirs})`;
  });
  console.log(`| ${type} | ${computeSpearman(shares, publishedShares).toFixed(3)} | ${medians.join(" | ")} |`);
}

const table = await readTable(join(resultsDirectory, "tables/cells.csv"));
const [cells, labels] = [keyedLike(table), keyedLike(table, [columnNamed(table, "label")])];
const claims = await readYamlFile(join(REPOSITORY_ROOT, "configs/claims/breast.yaml"), "claims", parseClaims);
const random = new Random(1);
const results = [];
for (let shuffle = 0; shuffle < Number(shuffleCount); shuffle++) {
  const order = random.permutation(counts.length);
  const samples = tableFromRecords(
    counts.map(({ sample, patient }, row) => ({ sample, patient, group: counts[order[row]].group })),
  );
  results.push(...tableRecords((await apply(testClaims, { claims, cells, labels, samples })).results));
}
console.log("| Claim, with shuffled groups | Tested | Raw p < 0.05 | Shown after correction |");
for (const [claim, rows] of Map.groupBy(
  results.filter(({ tested }) => tested),
  (row) => row.claim,
)) {
  const rates = [rows.map(({ p }) => Number(Number(p) < 0.05)), rows.map(({ holds }) => Number(holds))];
  console.log(
    `| ${claim} | ${rows.length} | ${rates.map((flags) => `${(100 * mean(flags)).toFixed(1)}%`).join(" | ")} |`,
  );
}
