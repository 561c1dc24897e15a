// Prints the percentage of tests with p < 0.05 on real cohorts whose groups or outcomes are shuffled, beside that of the
// plain test. Each figure pools all cell types. Usage: SEGFLOW_DATA=... node test/bench/shuffled-groups.ts [SHUFFLE_COUNT]

import type { ClaimMeasure } from "../../modules/data/claims.ts";
import { tableFromRecords, tableRecords } from "../../modules/data/table.ts";
import { parseClaims } from "../../modules/io/parse-claims.ts";
import { Random } from "../../modules/numerics/random.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { Cohort } from "../../modules/robustness/claims/cohort.ts";
import { computePValue } from "../../modules/robustness/claims/inference.ts";
import { measureUnits } from "../../modules/robustness/claims/measures.ts";
import { testMeanDifference } from "../../modules/robustness/claims/weighted-tests.ts";
import { getDatasetPath } from "../support/directories.ts";
import { createCellTables, evaluateClaimsByName } from "../support/spatial-cohort.ts";
import { readTnbcCohort, TNBC_RADIUS } from "../support/tnbc-cohort.ts";

const shuffleCount = Number(process.argv[2] ?? 300);
const GROUP_SIZES = [
  [4, 4],
  [5, 28],
  [15, 18],
];
const random = new Random(1);
const shuffle = <Item>(items: readonly Item[]) => Array.from(random.permutation(items.length), (index) => items[index]);

/** Formats the rejection rates of pairs of p-values: the test's and the plain test's. */
function formatRates(pairs: readonly number[][]): string {
  const tested = pairs.filter(([p]) => !Number.isNaN(p));
  const [rate, plainRate] = [0, 1].map(
    (side) => (100 * tested.filter((pair) => pair[side] < 0.05).length) / tested.length,
  );
  return `${rate.toFixed(1)} (${plainRate.toFixed(1)})`;
}

/** Draws two groups of samples at random. The measurements do not depend on the groups, so they are computed once. */
function printShuffledGroups(title: string, cohort: Cohort, measures: readonly ClaimMeasure[]): void {
  const units = cohort.design.samples.map((sample) => [sample]);
  const measurements = measures.map((measure) => measureUnits(measure, cohort, units));
  const rates = GROUP_SIZES.map(([firstSize, secondSize]) => {
    const pairs = measurements.flatMap((values) =>
      Array.from({ length: shuffleCount }, () => {
        const shuffled = shuffle(values);
        const [first, second] = [shuffled.slice(0, firstSize), shuffled.slice(-secondSize)].map((side) =>
          side.filter(({ value }) => !Number.isNaN(value)),
        );
        const result = testMeanDifference(first, second);
        return [computePValue(result), result.plainP];
      }),
    );
    return formatRates(pairs);
  });
  console.log(`| ${title} | ${rates.join(" | ")} |`);
}

console.log(`| Measure | ${GROUP_SIZES.map((sizes) => sizes.join(" + ")).join(" | ")} |`);
const tnbcTables = await readTnbcCohort();
const tnbc = new Cohort(tnbcTables, { radius: { value: TNBC_RADIUS } });
const shares = tnbc.types.names.map((type) => ({ kind: "share", type }) as const);
const otherTypes = tnbc.types.names.filter((type) => type !== "Tumour");
printShuffledGroups("tnbc-cohort, shares", tnbc, shares);
printShuffledGroups(
  "tnbc-cohort, contacts",
  tnbc,
  otherTypes.map((type) => ({ kind: "contact", types: [type, "Tumour"] })),
);
printShuffledGroups(
  "tnbc-cohort, distances",
  tnbc,
  otherTypes.map((type) => ({ kind: "distance", type, to: "Tumour" })),
);

const BREAST_TYPES = ["tumor", "immune", "fibroblast", "endothelial", "myoep"];
const breastCells = tableRecords(await readTable(getDatasetPath("mibi-breast-cohort/published.csv"))).flatMap((row) => {
  const labels = BREAST_TYPES.flatMap((type) => Array<string>(Number(row[`Total_${type}_cells`]) || 0).fill(type));
  return labels.map((label) => ({ sample: String(row.sample), label, x: 0, y: 0 }));
});
printShuffledGroups(
  "mibi-breast-cohort, shares",
  new Cohort(createCellTables(breastCells)),
  BREAST_TYPES.map((type) => ({ kind: "share", type })),
);

// The shares become columns of the sheet, so that each shuffle needs only one cell per sample.
const sheet = tableRecords(tnbcTables.samples);
const shareValues = shares.map((measure) =>
  measureUnits(
    measure,
    tnbc,
    tnbc.design.samples.map((sample) => [sample]),
  ),
);
const cellTables = createCellTables(sheet.map(({ sample }) => ({ sample: String(sample), label: "cell", x: 0, y: 0 })));
const survivalClaims = parseClaims({
  claims: {
    "by group": { survival: "longer", in: "mixed" },
    ...Object.fromEntries(shares.map(({ type }) => [type, { survival: "longer", column: type }])),
  },
});
const survivalRuns = Array.from({ length: shuffleCount }, () => {
  const rows = shuffle(sheet).map(({ survival_days, died }, index) => ({
    ...sheet[index],
    ...Object.fromEntries(shares.map(({ type }, column) => [type, shareValues[column][index].value])),
    survival_days,
    died,
  }));
  const results = evaluateClaimsByName(survivalClaims, { ...cellTables, samples: tableFromRecords(rows) });
  return Object.values(results).map(({ p, p_plain }) => [p, p_plain]);
});
console.log(`| tnbc-cohort, survival by group | | | ${formatRates(survivalRuns.map(([pair]) => pair))} |`);
console.log(`| tnbc-cohort, survival by share | | | ${formatRates(survivalRuns.flatMap((pairs) => pairs.slice(1)))} |`);
