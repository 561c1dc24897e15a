import { readFileSync } from "node:fs";
import { Document, parse, visit } from "yaml";
import type { GateNode } from "../../data/gates.ts";
import type { InferredCellType } from "../../phenotype/infer-cell-types.ts";

/** Serializes `value` as YAML with flow-style lists, preceded by `comment`. */
function formatYaml(comment: string, value: object): string {
  const document = new Document(value, { aliasDuplicateObjects: false });
  visit(document, {
    Seq(_, list) {
      list.flow = true;
    },
  });
  return `${comment.replace(/^/gm, "# ")}\n${document.toString({ lineWidth: 0, flowCollectionPadding: false })}`;
}

function buildTypeTree(types: readonly InferredCellType[], parent?: string): Map<string, unknown> {
  const children = types.filter((type) => type.parent === parent);
  return new Map(
    children.map(({ name, marker, negativeMarkers }) => {
      const rule = [`${marker}+`, ...negativeMarkers.map((excludedMarker) => `${excludedMarker}-`)];
      const subtypes = buildTypeTree(types, name);
      return [name, subtypes.size > 0 ? { rule, types: subtypes } : rule];
    }),
  );
}

/** Returns the YAML of an initial gating tree for the inferred cell `types`. */
export function formatGatesTemplate(types: readonly InferredCellType[]): string {
  const comment = "Guessed from the markers' names alone. Check each rule, and add the types of your tissue.";
  return formatYaml(comment, { types: buildTypeTree(types) });
}

const CLAIMS_COMMENT = `These are guesses, there to show the form. Put your own conclusions in their place.
With groups and survival times in the sheet, a claim can use them:
  Responders have more T cells: { share: T cell, higher_in: responder }
  Patients with more T cells live longer: { share: T cell, survival: longer, time: survival_days, event: died }`;

/** A cell type that example claims can name, and the conditions that define it, if it is gated. */
export type StarterType = Pick<GateNode, "name" | "conditions">;

/** Minimum number of units for a statistical test. */
const MIN_UNIT_COUNT = 3;

/** Returns the YAML of example claims about `types` that can be tested on the samples in `rows`. */
export function formatClaimsTemplate(
  types: readonly StarterType[],
  rows: readonly Record<string, string>[],
  hasCentroids: boolean,
): string {
  const [first, second = first, third] = types;
  const claims = new Map<string, object>();
  const addClaim = (claim: string, body: object) => claims.set(`${claim} (a guess)`, body);
  if (hasCentroids)
    addClaim(`${first.name} touches ${first.name} more than by chance`, { contact: [first.name, first.name] });
  if (hasCentroids && second !== first)
    addClaim(`${first.name} avoids ${second.name}`, { avoid: [first.name, second.name] });
  // A marker that defines either type is excluded, because it would make the claim true by construction.
  const definingMarkers = [first, second].flatMap(({ conditions }) => conditions.map(({ marker }) => marker));
  const { marker } = third?.conditions.find(({ positive }) => positive) ?? {};
  if (marker && !definingMarkers.includes(marker))
    addClaim(`${marker} is higher in ${first.name} than in ${second.name}`, {
      marker,
      higher_in: first.name,
      than: second.name,
    });
  const rowsByGroup = Map.groupBy(
    rows.filter(({ group }) => group),
    ({ group }) => group,
  );
  const groups = [...rowsByGroup].sort(([, a], [, b]) => b.length - a.length).map(([group]) => group);
  if (groups.length > 1) {
    const body = { share: first.name, higher_in: groups[0], than: groups[1] };
    addClaim(`${first.name} is commoner in ${groups[0]} than in ${groups[1]}`, body);
  }
  const units = [...new Set(rows.map(({ patient, sample }) => patient || sample))];
  if (units.length < MIN_UNIT_COUNT || claims.size === 0)
    addClaim(`Over 5% of the cells of ${units[0]} are ${first.name}`, {
      patient: units[0],
      share: first.name,
      above: "5%",
    });
  return formatYaml(CLAIMS_COMMENT, { claims });
}

/**
 * For each param, the minimum ratio of the cell count to k. Quality control and perturbation both remove cells, and a k
 * close to the cell count is uninformative.
 */
const MIN_CELLS_PER_K = { neighborhood_k: 4, leiden_k: 4, kmeans_k: 10, doublet_k: 10 };
const MIN_K = 2;

/**
 * Returns the elements of `defaults` that do not exceed the maximum k, which is `cellCount / minCellsPerK` rounded down
 * and at least `MIN_K`. If all elements exceed it, returns only the maximum k.
 */
export function limitKValues(defaults: readonly number[], cellCount: number, minCellsPerK: number): number[] {
  const maxK = Math.max(Math.floor(cellCount / minCellsPerK), MIN_K);
  const validValues = defaults.filter((k) => k <= maxK);
  return validValues.length > 0 ? validValues : [maxK];
}

/**
 * Returns the YAML of a config for `pipelineFile`. The config contains the `settings` that the pipeline declares as
 * params, and the default k values that `limitKValues` accepts for `cellCount`.
 */
export function formatPipelineConfig(
  pipelineFile: string,
  settings: object,
  cellCount: number | undefined,
  notes: string[],
): string {
  const declaredParams: Record<string, { default: number[] }> = parse(readFileSync(pipelineFile, "utf8")).params;
  const params = new Map(
    Object.entries(settings).filter(([name, value]) => name in declaredParams && value !== undefined),
  );
  const kParams = Object.entries(MIN_CELLS_PER_K).filter(([name]) => cellCount !== undefined && name in declaredParams);
  for (const [name, minCellsPerK] of kParams)
    params.set(name, limitKValues(declaredParams[name].default, cellCount as number, minCellsPerK));
  const kNotes = kParams.length > 0 ? [`The values of k suit ${cellCount} cells.`] : [];
  return formatYaml(["Written by segflow init. Paths are relative to this file.", ...kNotes, ...notes].join("\n"), {
    params,
  });
}
