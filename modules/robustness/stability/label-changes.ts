import type { Part } from "../../../engine/module/index.ts";
import type { Gates } from "../../data/gates.ts";
import { getPathToRoot } from "../../data/gates.ts";
import { matchRows, requireMatchingRows } from "../../data/join.ts";
import { asText, columnNamed, numbersNamed, type Table, tableRecords, takeRows } from "../../data/table.ts";
import { assertPixelUnits } from "../../data/table-units.ts";
import { median } from "../../numerics/statistics.ts";
import { loadSamplePart } from "./parts.ts";
import { computeMarkerProfiles, type MarkerProfiles } from "./profiles.ts";

/**
 * Returns each cell's outlier score: the relative deviation of its area from the median area, plus 1 for each axis on
 * which its centroid is near the image boundary.
 */
export function computeOutlierScores(cells: Table): Float64Array {
  assertPixelUnits(cells.columns, ["area", "centroid_x", "centroid_y"], "Locating cells in an image");
  const areas = numbersNamed(cells, "area");
  const medianArea = median(areas);
  const outlierScores = areas.map((area) => Math.abs(area - medianArea) / (area + medianArea));
  const column = cells.columns.find(({ name }) => name === "sample");
  const samples = column ? asText(column).codes : new Uint32Array(cells.rows);
  for (const coordinates of ["centroid_x", "centroid_y"].map((name) => numbersNamed(cells, name))) {
    const maxCoordinates: number[] = [];
    for (const [row, sample] of samples.entries())
      maxCoordinates[sample] = Math.max(maxCoordinates[sample] ?? 0, coordinates[row]);
    for (const [row, sample] of samples.entries())
      if (Math.min(coordinates[row], maxCoordinates[sample] - coordinates[row]) < 2 * Math.sqrt(medianArea))
        outlierScores[row]++;
  }
  return outlierScores;
}

/**
 * Returns up to `count` row indices of `changes`, selected round-robin across the label transitions in descending order
 * of frequency. Within a transition, the least stable cells come first, and ties resolve to the lowest of
 * `outlierScores`.
 */
export function selectUnstableExamples(changes: Table, outlierScores: ArrayLike<number>, count: number): number[] {
  const [from, to] = ["from", "to"].map((name) => asText(columnNamed(changes, name)));
  const unchangedFractions = numbersNamed(changes, "kept");
  const rowsByTransition = new Map<number, number[]>();
  for (let row = 0; row < changes.rows; row++) {
    const transition = from.codes[row] * to.levels.length + to.codes[row];
    (rowsByTransition.get(transition) ?? rowsByTransition.set(transition, []).get(transition))?.push(row);
  }
  return [...rowsByTransition.values()]
    .sort((a, b) => b.length - a.length)
    .slice(0, count)
    .flatMap((rows) =>
      rows
        .sort((a, b) => unchangedFractions[a] - unchangedFractions[b] || outlierScores[a] - outlierScores[b])
        .slice(0, count)
        .map((row, rank) => ({ row, rank })),
    )
    .sort((a, b) => a.rank - b.rank)
    .slice(0, count)
    .map(({ row }) => row)
    .sort((a, b) => unchangedFractions[a] - unchangedFractions[b]);
}

/**
 * Returns the signed direction of change from type `from` to type `to`, for each marker on which the gates of the two
 * types differ.
 */
function computeGateDirections({ nodes }: Gates, from: string, to: string): Map<string, number> {
  const directions = new Map<string, number>();
  for (const [name, side] of [
    [from, -1],
    [to, 1],
  ] as const) {
    const conditions = getPathToRoot(
      nodes,
      nodes.findIndex((node) => node.name === name),
    ).flatMap((node) => nodes[node].conditions);
    const signs = new Map(conditions.map(({ marker, positive }) => [marker, positive ? side : -side]));
    for (const [marker, sign] of signs) directions.set(marker, (directions.get(marker) ?? 0) + sign);
  }
  return new Map([...directions].filter(([, direction]) => direction !== 0));
}

/**
 * Returns the two markers with the largest shift along `directions`. `computeShift` returns a marker's shift in
 * within-group standard deviations.
 */
function selectDecidingMarkers(
  directions: ReadonlyMap<string, number>,
  computeShift: (marker: string) => number,
): string[] {
  return [...directions]
    .map(([marker, direction]) => ({ marker, projection: direction * computeShift(marker) }))
    .sort((a, b) => b.projection - a.projection)
    .slice(0, 2)
    .map(({ marker }) => marker);
}

/** A cell whose label changed, with one replicate in which the change occurred. */
export interface LabelChange {
  readonly sample: string;
  readonly cell: number;
  readonly x: number;
  readonly y: number;
  readonly area: number;
  readonly from: string;
  readonly to: string;
  readonly unchangedFraction: number;
  readonly replicate: string;
  readonly markers: readonly { marker: string; before: number; after: number }[];
}

interface LabelChangeInputs {
  readonly changes: Table;
  readonly labels: Table;
  readonly cells: Table;
  readonly perturbed_cells: readonly Part<Table>[];
  readonly gates?: Gates;
  readonly count: number;
}

/**
 * Returns each marker's direction of change from label `from` to label `to`. The directions come from `gates` if they
 * distinguish the labels, and otherwise from the groups' profiles, in within-group standard deviations.
 */
function computeMarkerDirections(
  { names, markers, arcsinhMeans, withinDeviations }: MarkerProfiles,
  from: string,
  to: string,
  gates?: Gates,
) {
  const gateDirections = gates && computeGateDirections(gates, from, to);
  if (gateDirections?.size) return gateDirections;
  const [start, end] = [from, to].map((name) => arcsinhMeans[names.indexOf(name)]);
  return new Map(
    markers.map((name, marker) => [name, ((end ?? start)[marker] - start[marker]) / withinDeviations[marker]]),
  );
}

/** Selects up to `count` unstable cells as examples, each with the two markers that best explain its label change. */
export async function describeLabelChanges({
  changes: allChanges,
  labels,
  cells,
  perturbed_cells,
  gates,
  count,
}: LabelChangeInputs): Promise<LabelChange[]> {
  const { left: changeRows, right: cellRows } = matchRows(allChanges, cells);
  const changes = takeRows(allChanges, changeRows);
  const outlierScores = computeOutlierScores(cells);
  const profiles = computeMarkerProfiles(cells, labels);
  const examples: LabelChange[] = [];
  for (const row of selectUnstableExamples(
    changes,
    Float64Array.from(cellRows, (row) => outlierScores[row]),
    count,
  )) {
    const cellTable = takeRows(cells, [cellRows[row]]);
    const [[change], [before]] = [takeRows(changes, [row]), cellTable].map(tableRecords);
    const [sample, replicate, from, to] = [change.sample ?? "", change.example, change.from, change.to].map(String);
    const perturbed = await loadSamplePart("perturbed_cells", perturbed_cells, sample, replicate);
    const [after] = tableRecords(takeRows(perturbed, requireMatchingRows(cellTable, perturbed).right));
    const getMarkerValues = (marker: string) => ({
      marker,
      before: numbersNamed(cellTable, marker)[0],
      after: Number(after[marker]),
    });
    const computeShift = (marker: string) =>
      (Math.asinh(getMarkerValues(marker).after) - Math.asinh(getMarkerValues(marker).before)) /
      (profiles.withinDeviations[profiles.markers.indexOf(marker)] ?? 1);
    const markers = selectDecidingMarkers(computeMarkerDirections(profiles, from, to, gates), computeShift).map(
      getMarkerValues,
    );
    const [cell, x, y, area] = [before.cell, before.centroid_x, before.centroid_y, before.area].map(Number);
    examples.push({ sample, cell, x, y, area, from, to, unchangedFraction: Number(change.kept), replicate, markers });
  }
  return examples;
}
