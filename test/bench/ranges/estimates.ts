// Computes the quantities that users report, from one segmentation of a tissue.

import { apply } from "../../../engine/run/apply.ts";
import { getLabelColumn } from "../../../modules/data/label-column.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import { columnNamed, fieldAt, numberColumnsWithRole, numbersNamed, type Table } from "../../../modules/data/table.ts";
import featurize from "../../../modules/features/featurize.module.ts";
import qualityControl from "../../../modules/features/quality-control.module.ts";
import cellContacts from "../../../modules/masks/cell-contacts.module.ts";
import { mean } from "../../../modules/numerics/statistics.ts";
import phenotype from "../../../modules/phenotype/phenotype.module.ts";
import { stackSampleTables } from "../../support/cohort.ts";
import type { Tissue } from "./tissues.ts";

export const ESTIMATE_KINDS = ["share", "density", "marker", "contact"] as const;

/** One quantity in one region. `cellCount` is the size of the smallest type that it involves. */
export interface Estimate {
  readonly kind: (typeof ESTIMATE_KINDS)[number];
  readonly region: string;
  readonly value: number;
  readonly cellCount: number;
}

/** The pooled cells that pass quality control, and the contacts of all cells. */
export interface Measurements {
  readonly cells: Table;
  readonly contacts: Table;
}

export async function measureMasks({ fields }: Tissue, masks: readonly Mask[]): Promise<Measurements> {
  const [cellTables, contactTables]: Table[][] = [[], []];
  for (const [index, { image, panel }] of fields.entries()) {
    const { cells } = await apply(featurize, { image, panel, mask: masks[index] });
    cellTables.push((await apply(qualityControl, { cells })).cells);
    contactTables.push((await apply(cellContacts, { mask: masks[index] })).contacts);
  }
  return {
    cells: await stackSampleTables(fields, cellTables),
    contacts: await stackSampleTables(fields, contactTables),
  };
}

/** Returns the pairs of rows of `cells` whose cells touch. */
function listContactRows({ cells, contacts }: Measurements): number[][] {
  const listKeys = (table: Table, name: string) => {
    const samples = columnNamed(table, "sample");
    return Array.from(numbersNamed(table, name), (label, row) => `${fieldAt(samples, row)} ${label}`);
  };
  const rowByKey = new Map(listKeys(cells, "cell").map((key, row) => [key, row]));
  const [first, second] = ["cell", "neighbor"].map((name) =>
    listKeys(contacts, name).map((key) => rowByKey.get(key) ?? -1),
  );
  return first.map((row, pair) => [row, second[pair]]).filter((pair) => !pair.includes(-1));
}

/**
 * Types the `measured` cells as `robustness` does, given the user's cells in `reference`. Returns, for each region, each
 * type's share in percent, count and mean log1p markers, and the log2 of observed over expected contacts for each pair of
 * types.
 */
export async function computeEstimates(
  tissue: Tissue,
  measured: Measurements,
  reference: Measurements,
): Promise<Map<string, Estimate>> {
  const { cells } = measured;
  const references = { reference: reference.cells, reference_contacts: reference.contacts };
  const { labels } = await apply(phenotype, { ...measured, ...references, gates: tissue.gates });
  const { levels, codes } = getLabelColumn(labels);
  const types = tissue.gates.nodes.flatMap(({ name }, node, nodes) =>
    nodes.some(({ parent }) => parent === node) ? [] : [name],
  );
  const [samples, xs, ys] = [
    columnNamed(cells, "sample"),
    numbersNamed(cells, "centroid_x"),
    numbersNamed(cells, "centroid_y"),
  ];
  const regions = Array.from(xs, (x, row) => tissue.getRegion(fieldAt(samples, row) as string, x, ys[row]));
  const contactsByRegion = Map.groupBy(listContactRows(measured), ([row]) => regions[row]);
  const estimates = new Map<string, Estimate>();
  for (const [region, rows] of Map.groupBy(regions.keys(), (row) => regions[row])) {
    const add = (kind: Estimate["kind"], name: string, value: number, cellCount: number) =>
      estimates.set(`${region}: ${kind} of ${name}`, { kind, region, value, cellCount });
    const rowsByType = Map.groupBy(rows, (row) => levels[codes[row]]);
    const countCells = (type: string) => rowsByType.get(type)?.length ?? 0;
    const contacts = contactsByRegion.get(region) ?? [];
    const contactsByTypes = Map.groupBy(contacts, (pair) =>
      pair
        .map((row) => levels[codes[row]])
        .sort()
        .join(" and "),
    );
    add("density", "all cells", rows.length, rows.length);
    for (const [index, type] of types.entries()) {
      const members = rowsByType.get(type) ?? [];
      add("share", type, (100 * members.length) / rows.length, members.length);
      add("density", type, members.length, members.length);
      for (const { name, values } of numberColumnsWithRole(cells, "marker"))
        add("marker", `${name} in ${type}`, mean(members.map((row) => Math.log1p(values[row]))), members.length);
      for (const other of types.slice(index)) {
        const name = [type, other].sort().join(" and ");
        const pairCount =
          other === type ? members.length * (members.length - 1) : 2 * members.length * countCells(other);
        const expected = (contacts.length * pairCount) / (rows.length * (rows.length - 1));
        const observed = contactsByTypes.get(name)?.length ?? 0;
        add(
          "contact",
          name,
          Math.log2((observed + 0.5) / (expected + 0.5)),
          Math.min(members.length, countCells(other)),
        );
      }
    }
  }
  return estimates;
}
