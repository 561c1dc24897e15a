import { apply } from "../../../engine/run/apply.ts";
import { asText, columnNamed, numberColumn, type Table, tableRecords } from "../../../modules/data/table.ts";
import { parseGates } from "../../../modules/io/gates/parse-gates.ts";
import { Random } from "../../../modules/numerics/random.ts";
import phenotype from "../../../modules/phenotype/phenotype.module.ts";
import { createTable } from "../../support/tables.ts";

export const TREE = {
  types: {
    Tumor: "PanCK+",
    Immune: { rule: "CD45+", types: { B: "CD20+", T: { rule: "CD3+", types: { "CD8 T": "CD8+" } } } },
  },
};
const POSITIVE_MARKERS: Record<string, string[]> = {
  Tumor: ["PanCK"],
  B: ["CD45", "CD20"],
  T: ["CD45", "CD3"],
  "CD8 T": ["CD45", "CD3", "CD8"],
  Unknown: [],
};
export const MIXED_COUNTS = { Tumor: 60, B: 25, T: 25, "CD8 T": 20, Unknown: 20 };

export type IntensitySampler = (isPositive: boolean, random: Random) => number;
export const sampleFluorescence: IntensitySampler = (isPositive, random) =>
  (isPositive ? 200 : 10) * Math.exp(0.3 * random.normal());

/** Builds a cell table with the given number of cells of each type in each sample, and returns their true types. */
export function createTissue(samples: readonly Record<string, number>[], sampleIntensity = sampleFluorescence) {
  const random = new Random("tissue");
  const rows = samples.flatMap((counts, sample) =>
    Object.entries(counts)
      .flatMap(([type, count]) => Array<string>(count).fill(type))
      .map((type, index) => ({ sample: `s${sample}`, cell: index + 1, type })),
  );
  const markers = ["PanCK", "CD45", "CD20", "CD3", "CD8"].map((marker) => [
    marker,
    rows.map(({ type }) => sampleIntensity(POSITIVE_MARKERS[type].includes(marker), random)),
  ]);
  const cells = createTable({
    sample: rows.map(({ sample }) => sample),
    cell: rows.map(({ cell }) => cell),
    ...Object.fromEntries(markers),
  });
  return { cells, types: rows.map(({ type }) => type) };
}

export function getTexts(table: Table, name: string): string[] {
  const { levels, codes } = asText(columnNamed(table, name));
  return Array.from(codes, (code) => levels[code]);
}

/** Returns `cells` with each marker value replaced by the result of `convert`. */
export function mapMarkers(cells: Table, convert: (value: number, marker: string, row: number) => number): Table {
  const columns = cells.columns.map((column) =>
    column.role === "marker" && "values" in column
      ? { ...column, values: column.values.map((value, row) => convert(value, column.name, row)) }
      : column,
  );
  return { ...cells, columns };
}

/** Multiplies each marker of each sample by a gain that is log-uniform from 0.3 to 3. */
export function applyRandomGains(cells: Table, seed: number) {
  const samples = getTexts(cells, "sample");
  const gains = new Map<string, number>();
  const getGain = (sample: string, marker: string) =>
    gains.getOrInsertComputed(`${sample} ${marker}`, (key) => 0.3 * 10 ** (new Random([seed, key]).uint32() / 2 ** 32));
  return { cells: mapMarkers(cells, (value, marker, row) => value * getGain(samples[row], marker)), getGain };
}

export function appendMarker(cells: Table, name: string, values: ArrayLike<number>): Table {
  return { ...cells, columns: [...cells.columns, numberColumn(name, values, "marker")] };
}

export const computeAgreement = (labels: readonly string[], expected: readonly string[]) =>
  labels.filter((label, row) => label === expected[row]).length / expected.length;

export async function runPhenotype(cells: Table, tree: object = TREE, otherArguments: object = {}) {
  const outputs = await apply(phenotype, { cells, gates: parseGates(tree), ...otherArguments });
  const statuses = Object.fromEntries(tableRecords(outputs.types).map(({ type, status }) => [type, status]));
  return { outputs, labels: getTexts(outputs.labels, "label"), statuses };
}
