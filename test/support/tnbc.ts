import { matchRows } from "../../modules/data/join.ts";
import { type Table, takeRows, textColumn } from "../../modules/data/table.ts";
import { readGates } from "../../modules/io/gates/gates-file.ts";
import { mean } from "../../modules/numerics/statistics.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import { getTexts } from "../modules/phenotype/tissue.ts";
import { getDatasetPath } from "./directories.ts";

const LEAF_TYPES = ["Tumour", "Endothelial", "B", "Macrophage", "Neutrophil", "CD8T", "CD4T"];

/** Reads the cells that have markers, with their centroids and, as `expected`, their published types. */
export async function readTnbcCohort() {
  const markers = await readTable(getDatasetPath("tnbc-cohort/markers.parquet"));
  const published = await readTable(getDatasetPath("tnbc-cohort/cells.csv"));
  const { left, right } = matchRows(markers, published);
  const [cells, annotations] = [takeRows(markers, left), takeRows(published, right)];
  const expected = getTexts(annotations, "published_type").map((type) => (type === "Treg" ? "CD4T" : type));
  const centroids = annotations.columns.filter(({ role }) => role === "geometry");
  return {
    cells: { ...cells, columns: [...cells.columns, ...centroids, textColumn("expected", expected)] },
    gates: await readGates(getDatasetPath("tnbc-cohort/gates.yaml")),
  };
}

/** Returns every second sample of `cells`, in order of name. The method was developed on `half` 0. */
export function selectHalf(cells: Table, half: 0 | 1): Table {
  const samples = getTexts(cells, "sample");
  const selected = new Set([...new Set(samples)].sort().filter((_, index) => index % 2 === half));
  return takeRows(
    cells,
    [...samples.keys()].filter((row) => selected.has(samples[row])),
  );
}

/** Returns the macro F1 over the tree's leaves, and the accuracy on the cells whose published type is a leaf. */
export function scoreTnbcLabels(cells: Table, labels: readonly string[]) {
  const expected = getTexts(cells, "expected");
  const countType = (types: readonly string[], type: string) => types.filter((other) => other === type).length;
  const correct = labels.filter((label, row) => label === expected[row] && LEAF_TYPES.includes(label));
  return {
    macroF1: mean(
      LEAF_TYPES.map((type) => (2 * countType(correct, type)) / (countType(labels, type) + countType(expected, type))),
    ),
    accuracy: correct.length / expected.filter((type) => LEAF_TYPES.includes(type)).length,
  };
}
