// Counts how often the spillover check flags marker differences between types in real tissue. A difference is true if
// the first type is known to express the marker and the second is not. It is false if neither is, and it is counted if
// it is significant all the same. The lists of expressing types are model-labelled, from common knowledge of the markers.
// Usage: SEGFLOW_DATA=DIRECTORY node test/bench/spillover.ts [BREAST_MASK_DIRECTORY]

import { join } from "node:path";
import { apply } from "../../engine/run/apply.ts";
import type { Claim } from "../../modules/data/claims.ts";
import type { Gates } from "../../modules/data/gates.ts";
import { filterRowIndices } from "../../modules/data/join.ts";
import {
  asText,
  columnNamed,
  numbersNamed,
  type Table,
  tableRecords,
  takeRows,
  textColumn,
} from "../../modules/data/table.ts";
import { joinCells } from "../../modules/export/join-cells.ts";
import { readGates } from "../../modules/io/gates/gates-file.ts";
import { parseGates } from "../../modules/io/gates/parse-gates.ts";
import gmmGate from "../../modules/phenotype/gmm-gate.module.ts";
import phenotype from "../../modules/phenotype/phenotype.module.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import testClaims from "../../modules/robustness/claims/test-claims.module.ts";
import { getDatasetPath, REPOSITORY_ROOT } from "../support/directories.ts";
import { measureCohort, measureSpleen } from "../support/measured-cohort.ts";

/** For each marker, the types that express it. A type after "?" may express it, and is in no comparison. */
type Expression = Record<string, string>;
type Tables = { cells: Table; labels: Table; contacts?: Table; gates?: Gates };

const summary: Record<string, Record<string, string>> = {};

async function countFlags(name: string, tables: Tables, types: readonly string[], expression: Expression) {
  const pairs = Object.entries(expression).flatMap(([marker, list]) => {
    const [positives, uncertain = []] = list.split(" ? ").map((names) => names.split(", "));
    const negatives = types.filter((type) => !positives.includes(type) && !uncertain.includes(type));
    return [...positives, ...negatives].flatMap((type) =>
      negatives.flatMap((than) => (than === type ? [] : { marker, type, than, isTrue: positives.includes(type) })),
    );
  });
  const claims = pairs.map(
    ({ marker, type, than }): Claim => ({
      name: `${marker}: ${type} > ${than}`,
      kind: "marker",
      direction: 1,
      marker,
      type,
      than,
    }),
  );
  const rows = tableRecords((await apply(testClaims, { claims: { claims }, ...tables })).results);
  summary[name] = {};
  for (const isTrue of [true, false]) {
    const significant = rows.filter((row, index) => row.significant && pairs[index].isTrue === isTrue);
    const count = (status: string) => significant.filter(({ spillover }) => spillover === status).length;
    summary[name][`${isTrue}: spillover, unclear, all`] = [
      count("present"),
      count("possible"),
      significant.length,
    ].join(", ");
    const misses = significant.filter(({ spillover }) => (spillover === "absent") !== isTrue);
    console.log(name, isTrue ? "flagged:" : "missed:", misses.map(({ claim }) => claim).join("; "));
  }
}

async function assignTypes(tables: { cells: Table; contacts?: Table }, gates: Gates): Promise<Tables> {
  return { ...tables, gates, labels: (await apply(phenotype, { ...tables, gates })).labels };
}

/** Returns `tables` with every second sample of `samples`, starting at the index `parity`. */
function selectAlternateSamples(tables: Tables, samples: readonly string[], parity: number): Tables {
  const selectRows = (table: Table) => {
    const { levels, codes } = asText(columnNamed(table, "sample"));
    const isSelected = levels.map((sample) => samples.indexOf(sample) % 2 === parity);
    const rows = takeRows(
      table,
      filterRowIndices(table.rows, (row) => isSelected[codes[row]]),
    );
    const names = Array.from(asText(columnNamed(rows, "sample")).codes, (code) => levels[code]);
    return {
      ...rows,
      columns: rows.columns.map((column) => (column.name === "sample" ? textColumn("sample", names, "key") : column)),
    };
  };
  return { ...tables, cells: selectRows(tables.cells), contacts: tables.contacts && selectRows(tables.contacts) };
}

async function countFlagsInHalves(name: string, tables: Tables, types: readonly string[], expression: Expression) {
  const samples = asText(columnNamed(tables.cells, "sample")).levels;
  for (const [parity, half] of ["tuning", "held out"].entries())
    await countFlags(`${name}, ${half}`, selectAlternateSamples(tables, samples, parity), types, expression);
}

const spleenGates = await readGates(join(REPOSITORY_ROOT, "configs/gates/spleen.yaml"));
for (const segmentation of ["cellprofiler", "multicut"]) {
  const tables = await assignTypes(await measureSpleen(segmentation), spleenGates);
  const { labels } = await apply(gmmGate, { cells: tables.cells, gates: spleenGates });
  const expression = { CD20: "B cell", CD3: "T cell", CD68: "Myeloid", CD11b: "Myeloid", CD4: "T cell ? Myeloid" };
  const types = ["B cell", "T cell", "Myeloid"];
  await countFlags(`spleen, ${segmentation}, phenotype`, tables, types, expression);
  await countFlags(`spleen, ${segmentation}, gmm-gate`, { ...tables, labels }, types, expression);
}

// The granuloma is one image, so its quadrants are the samples.
const granuloma = await measureCohort([
  {
    sample: "all",
    image: getDatasetPath("mibi-granuloma", "image"),
    mask: getDatasetPath("mibi-granuloma", "mask.tif"),
  },
]);
const [ids, xs, ys] = ["cell", "centroid_x", "centroid_y"].map((name) => numbersNamed(granuloma.cells, name));
const [middleX, middleY] = [xs, ys].map((values) => Math.max(...values) / 2);
const quadrantByCell = new Map(Array.from(ids, (id, row) => [id, `${xs[row] > middleX} ${ys[row] > middleY}`]));
function splitIntoQuadrants(table: Table): Table {
  const quadrants = Array.from(numbersNamed(table, "cell"), (id) => quadrantByCell.get(id) ?? "true true");
  const columns = table.columns.map((column) =>
    column.name === "sample" ? textColumn("sample", quadrants, "key") : column,
  );
  return { rows: table.rows, columns };
}
const granulomaTypes = {
  CD4T: "CD3+ CD4+",
  CD8T: "CD3+ CD8+",
  B: "CD20+",
  Macrophage: "CD68+|CD14+ CD3-",
  Endothelial: "CD31+ CD45-",
};
await countFlags(
  "granuloma, held out",
  await assignTypes(
    { cells: splitIntoQuadrants(granuloma.cells), contacts: splitIntoQuadrants(granuloma.contacts) },
    parseGates({ types: granulomaTypes }),
  ),
  Object.keys(granulomaTypes),
  {
    ...{ CD3: "CD4T, CD8T", CD8: "CD8T", CD4: "CD4T ? Macrophage", CD20: "B", CD31: "Endothelial ? Macrophage" },
    ...{ CD68: "Macrophage", CD14: "Macrophage", CD163: "Macrophage", CD11c: "Macrophage", CD11b: "Macrophage" },
    ...{ CD206: "Macrophage ? Endothelial", CD45: "CD4T, CD8T, B, Macrophage" },
  },
);

const tnbcMarkers = await readTable(getDatasetPath("tnbc-cohort", "markers.parquet"));
const tnbc = joinCells(
  tnbcMarkers,
  new Map([["published", await readTable(getDatasetPath("tnbc-cohort", "cells.csv"))]]),
);
const tnbcKeys = tnbc.columns.filter(({ role }) => role === "key");
await countFlagsInHalves(
  "tnbc",
  {
    cells: {
      ...tnbc,
      columns: tnbc.columns.map((column) =>
        column.role === "geometry" ? { ...column, name: `centroid_${column.name}` } : column,
      ),
    },
    labels: { rows: tnbc.rows, columns: [...tnbcKeys, { ...columnNamed(tnbc, "published_type"), name: "label" }] },
  },
  ["B", "CD4T", "CD8T", "Macrophage", "Neutrophil", "Endothelial", "Tumour", "Mesenchymal"],
  {
    ...{ CD20: "B", CD3: "CD4T, CD8T", CD8: "CD8T", CD4: "CD4T, Macrophage ? Neutrophil", CD31: "Endothelial" },
    ...{ CD68: "Macrophage ? Neutrophil", MPO: "Neutrophil ? Macrophage", CD11c: "Macrophage ? Neutrophil, B" },
    ...{ CD45: "B, CD4T, CD8T, Macrophage, Neutrophil", CD45RO: "CD4T, CD8T ? B, Macrophage, Neutrophil" },
    ...{ "Pan.Keratin": "Tumour", Keratin17: "Tumour", "Beta.catenin": "Tumour ? Endothelial, Mesenchymal" },
  },
);

const [breastMaskDirectory] = process.argv.slice(2);
if (breastMaskDirectory) {
  const breast = getDatasetPath("mibi-breast-cohort");
  const sheet = tableRecords(await readTable(`${breast}/samples.csv`)).map(({ sample }) => ({
    sample: String(sample),
    image: `${breast}/images/${sample}`,
    mask: `${breastMaskDirectory}/${sample}.tiff`,
  }));
  await countFlagsInHalves(
    "breast",
    await assignTypes(await measureCohort(sheet, `${breast}/panel.csv`), await readGates(`${breast}/gates.yaml`)),
    ["Myoepithelial", "Tumour", "Endothelial", "Fibroblast", "B cell", "T cell", "Macrophage", "Mast cell"],
    {
      ...{ CD20: "B cell", CD3: "T cell", CD8: "T cell", CD4: "T cell, Macrophage", CD68: "Macrophage" },
      ...{ CD14: "Macrophage ? Fibroblast, Endothelial", CD11c: "Macrophage ? B cell", CD31: "Endothelial" },
      ...{ CD45: "T cell, B cell, Macrophage ? Mast cell", Tryptase: "Mast cell", P63: "Myoepithelial" },
      ...{
        CK5: "Myoepithelial ? Tumour",
        CK7: "Tumour ? Myoepithelial",
        SMA: "Myoepithelial, Fibroblast ? Endothelial",
      },
      ...{ PanKRT: "Tumour, Myoepithelial", ECAD: "Tumour, Myoepithelial" },
    },
  );
}
console.table(summary);
