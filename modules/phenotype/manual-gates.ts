import { InputError, suggest } from "../../engine/module/index.ts";
import { type Gates, listGatedMarkers } from "../data/gates.ts";
import { asText, type Table, type TextColumn } from "../data/table.ts";
import { mean } from "../numerics/statistics.ts";
import { computeExtent } from "./column-scan.ts";
import { fitGate } from "./fit-gate.ts";
import { computeSignedExpm1, computeSignedLog1p } from "./marker-values.ts";

const listFixedMarkers = ({ thresholds, sampleThresholds = [] }: Gates): string[] => [
  ...new Set([...thresholds, ...sampleThresholds].map(({ marker }) => marker)),
];

/**
 * Returns the markers that the cell table must contain. The list includes the markers of `manual`, so that a misspelled
 * manual gate is reported instead of being silently replaced by a fitted gate.
 */
export const listRequiredMarkers = (tree: Gates, manual?: Gates | null): string[] => [
  ...new Set([...listGatedMarkers(tree.nodes), ...(manual ? listFixedMarkers(manual) : [])]),
];

/** Returns a copy of `tree` in which the thresholds of `manual` override the tree's thresholds for the same markers. */
export function mergeManualGates(tree: Gates, manual: Gates | undefined): Gates {
  if (!manual) return tree;
  const treeMarkers = listGatedMarkers(tree.nodes);
  const overriddenMarkers = listFixedMarkers(manual).filter((marker) => treeMarkers.includes(marker));
  if (overriddenMarkers.length === 0 || manual.thresholds.some(({ parent }) => parent !== 0)) {
    throw new InputError(
      "The manual gates must define thresholds that apply to all cells, for at least one marker of the tree.",
    );
  }
  const mergeThresholds = <T extends { marker: string }>(
    treeThresholds: readonly T[] = [],
    manualThresholds: readonly T[] = [],
  ) => [
    ...treeThresholds.filter(({ marker }) => !overriddenMarkers.includes(marker)),
    ...manualThresholds.filter(({ marker }) => overriddenMarkers.includes(marker)),
  ];
  return {
    nodes: tree.nodes,
    thresholds: mergeThresholds(tree.thresholds, manual.thresholds),
    sampleThresholds: mergeThresholds(tree.sampleThresholds, manual.sampleThresholds),
  };
}

/** Returns the column `sample` of `cells` as text, or undefined if there is none. */
export function findSampleColumn(cells: Table): TextColumn | undefined {
  const column = cells.columns.find(({ name }) => name === "sample");
  return column && asText(column);
}

/**
 * Moves each threshold that names a sample of `cells` to `sampleThresholds`. A threshold that names any other sample
 * applies to all cells, as in scimap. Throws if the name of a sample in `sampleThresholds` appears to be misspelled.
 */
export function resolveSampleThresholds(gates: Gates, cells: Table): Gates {
  if (!gates.sampleThresholds?.length && !gates.thresholds.some(({ sample }) => sample)) return gates;
  const column = findSampleColumn(cells);
  const samples = new Set([...new Set(column?.codes)].map((code) => column?.levels[code] as string));
  const sampleThresholds = [...(gates.sampleThresholds ?? [])];
  const thresholds = gates.thresholds.flatMap(({ sample, ...threshold }) => {
    if (sample === undefined || !samples.has(sample)) return threshold;
    sampleThresholds.push({ marker: threshold.marker, sample, value: threshold.value });
    return [];
  });
  if (!column && sampleThresholds.length > 0) {
    throw new InputError(
      `"${sampleThresholds[0].marker}" has a threshold for each sample, and the cells have no "sample" column.`,
    );
  }
  const listedSamples = new Set(sampleThresholds.map(({ sample }) => sample));
  const unmatchedNames = listedSamples.difference(samples);
  const [unlistedSample] = [...samples.difference(listedSamples)].sort();
  if (unmatchedNames.size > 0 && unlistedSample !== undefined) {
    throw new InputError(
      `The gates have no threshold for sample "${unlistedSample}", but have some for "${[...unmatchedNames][0]}", which is not in the cell table. ${suggest(unlistedSample, unmatchedNames)} Correct that name, or remove it to fit the missing thresholds.`,
    );
  }
  return { nodes: gates.nodes, thresholds, sampleThresholds };
}

/** The samples that lack a threshold for a marker that other samples have one for. */
export interface UnlistedSamples {
  readonly samples: readonly string[];
  /** Whether a threshold could be fitted to the samples' pooled cells. If not, all of those cells are negative. */
  readonly isFitted: boolean;
}

/**
 * Replaces each marker's per-sample thresholds with one threshold, and shifts each sample's values in `logs` by the
 * change in its threshold, so that no cell changes between positive and negative. If the marker also has a threshold
 * for all cells, that one is used, and applies to the samples that have none. Otherwise the mean in log1p units is
 * used, and those samples share a threshold that is fitted to their cells.
 */
export function alignSamples(
  unresolvedGates: Gates,
  cells: Table,
  logs: ReadonlyMap<string, Float64Array>,
): { gates: Gates; logs: Map<string, Float64Array>; unlistedSamples: Map<string, UnlistedSamples> } {
  const {
    nodes,
    thresholds: sharedThresholds,
    sampleThresholds = [],
  } = resolveSampleThresholds(unresolvedGates, cells);
  const thresholds = sharedThresholds.filter(
    ({ marker }) => !sampleThresholds.some((entry) => entry.marker === marker),
  );
  const aligned = new Map(logs);
  const unlistedSamples = new Map<string, UnlistedSamples>();
  const column = sampleThresholds.length > 0 ? findSampleColumn(cells) : undefined;
  for (const [marker, values] of logs) {
    const thresholdBySample = new Map(
      sampleThresholds.flatMap((threshold) =>
        threshold.marker === marker ? [[threshold.sample, computeSignedLog1p(threshold.value)]] : [],
      ),
    );
    if (!column || thresholdBySample.size === 0) continue;
    const { levels, codes } = column;
    const isUnlisted = levels.map((level) => !thresholdBySample.has(level));
    const unlistedValues = isUnlisted.includes(true) ? values.filter((_, row) => isUnlisted[codes[row]]) : undefined;
    const sharedThreshold = sharedThresholds.find((threshold) => threshold.marker === marker);
    let defaultThreshold = computeSignedLog1p(sharedThreshold?.value ?? Number.NaN);
    if (!sharedThreshold && unlistedValues?.length) {
      const { split } = fitGate(unlistedValues);
      defaultThreshold = split?.threshold ?? computeExtent(unlistedValues)[1];
      const samples = [...new Set(codes)].flatMap((code) => (isUnlisted[code] ? levels[code] : [])).sort();
      unlistedSamples.set(marker, { samples, isFitted: split !== undefined });
    }
    const levelThresholds = levels.map((level) => thresholdBySample.get(level) ?? defaultThreshold);
    const value = sharedThreshold?.value ?? computeSignedExpm1(mean(Float64Array.from(thresholdBySample.values())));
    const commonThreshold = computeSignedLog1p(value);
    thresholds.push({ marker, parent: 0, value });
    aligned.set(
      marker,
      values.map((log, row) => log - levelThresholds[codes[row]] + commonThreshold),
    );
  }
  return { gates: { nodes, thresholds }, logs: aligned, unlistedSamples };
}
