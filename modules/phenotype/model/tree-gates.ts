import { InputError } from "../../../engine/module/index.ts";
import {
  findParentPopulation,
  type Gates,
  getPathToRoot,
  groupIntoClauses,
  listGatedMarkers,
} from "../../data/gates.ts";
import { resolveFixedThresholds } from "../assign-types.ts";
import { MIN_CELLS_TO_FIT } from "../fit-gate.ts";
import { resolveSampleThresholds } from "../manual-gates.ts";
import { computeSignedLog1p, convertToSignedLog1p } from "../marker-values.ts";
import type { MarkerLevels } from "./marker-levels.ts";
import { THRESHOLD_LEVEL } from "./marker-scale.ts";
import type { RuleGate } from "./soft-rules.ts";

/** Minimum fraction of a population that must match the subtypes of a type, for its uniform marker to be positive. */
const MIN_SUBTYPE_FRACTION = 0.5;

/** The outcome of fitting a marker: a threshold, or the same state for all cells. */
export type MarkerState = "fitted" | "all positive" | "no positive population";

/** The gates of a tree's markers: the user's thresholds, and the state of each marker where there is none. */
export class TreeGates {
  readonly gates: Gates;
  readonly markerLevels: MarkerLevels;
  private readonly states = new Map<string, MarkerState>();

  constructor(markerLevels: MarkerLevels, gates: Gates) {
    this.markerLevels = markerLevels;
    this.gates = resolveSampleThresholds(gates, markerLevels.cells.table);
    const { nodes } = gates;
    for (const [node, { conditions }] of nodes.entries()) {
      for (const { marker } of conditions) {
        if (this.getState(marker) === "fitted" || this.isFixed(node, marker)) continue;
        this.assertEnoughCells(marker);
        // A population that is small among all cells may be distinct within the type that it subdivides.
        const parent = findParentPopulation(nodes, node);
        if (parent > 0 && markerLevels.isMixtureAmong(marker, this.findMatchingRows(parent)))
          this.states.set(marker, "fitted");
      }
    }
    for (const node of [...nodes.keys()].reverse()) this.findUniformlyPositiveMarkers(node);
  }

  get markers(): string[] {
    return listGatedMarkers(this.gates.nodes);
  }

  getState(marker: string): MarkerState {
    return (
      this.states.get(marker) ?? (this.markerLevels.hasPositivePopulation(marker) ? "fitted" : "no positive population")
    );
  }

  /** Returns the user's thresholds for `marker` in the rule of `node`, or undefined if no sample has one. */
  getFixedGate(node: number, marker: string): RuleGate["fixed"] {
    const { nodes, sampleThresholds = [] } = this.gates;
    const { table, samples } = this.markerLevels.cells;
    const shared = resolveFixedThresholds(this.gates, node && findParentPopulation(nodes, node)).get(marker);
    const bySample = new Map(
      sampleThresholds.flatMap((entry) => (entry.marker === marker ? [[entry.sample, entry.value]] : [])),
    );
    const thresholds = Float64Array.from(samples, (sample) => bySample.get(sample) ?? shared ?? Number.NaN);
    if (thresholds.every(Number.isNaN)) return undefined;
    const { role, values } = this.markerLevels.getChannel(marker).column;
    const transform = (role === "marker" && table.transform) || "raw";
    if (transform === "raw") return { thresholds, values, isLog: false };
    if (transform === "log1p")
      return { thresholds: thresholds.map(computeSignedLog1p), values: convertToSignedLog1p(values), isLog: true };
    throw new InputError(
      `The threshold of "${marker}" is in raw units, but the table has the transform ${transform}. Assign types before that transform.`,
    );
  }

  /** Returns whether every sample has a user's threshold for `marker` in the rule of `node`. */
  isFixed(node: number, marker: string): boolean {
    return this.getFixedGate(node, marker)?.thresholds.every(Number.isFinite) ?? false;
  }

  /**
   * Returns a flag for each of `rows` that is 1 if the cell is above the threshold of `marker` in the rule of `node`.
   * The node 0 selects the threshold for all cells.
   */
  findPositiveCells(node: number, marker: string, rows: Uint32Array): Uint8Array {
    const state = this.getState(marker);
    const flags = new Uint8Array(rows.length).fill(Number(state === "all positive"));
    if (state === "fitted") {
      const levels = this.markerLevels.computeLevels(marker, rows);
      for (let index = 0; index < rows.length; index++) flags[index] = Number(levels[index] > THRESHOLD_LEVEL);
    }
    const fixed = this.getFixedGate(node, marker);
    for (let index = 0; fixed && index < rows.length; index++) {
      const threshold = fixed.thresholds[this.markerLevels.cells.sampleIndices[rows[index]]];
      if (!Number.isNaN(threshold)) flags[index] = Number(fixed.values[rows[index]] > threshold);
    }
    return flags;
  }

  /** Returns the `rows` that satisfy `conditions`, with the thresholds that apply in the rule of `node`. */
  filterRows(rows: Uint32Array, node: number, conditions = this.gates.nodes[node].conditions): Uint32Array {
    return groupIntoClauses(conditions).reduce((remainingRows, clause) => {
      const flags = clause.map(({ marker }) => this.findPositiveCells(node, marker, remainingRows));
      return remainingRows.filter((_, index) =>
        clause.some(({ positive }, condition) => flags[condition][index] === Number(positive)),
      );
    }, rows);
  }

  /** Returns whether most cells have some signal of `marker`, which a failed stain does not give them. */
  private isDetectedThroughout(marker: string): boolean {
    const { isSparse, background } = this.markerLevels.getScale(marker);
    return !isSparse && background > 0;
  }

  private assertEnoughCells(marker: string): void {
    const { rows } = this.markerLevels.cells.table;
    if (rows === 0 || rows >= MIN_CELLS_TO_FIT) return;
    throw new InputError(
      `Gating "${marker}" needs ${MIN_CELLS_TO_FIT} cells, and there are ${rows}. Pool the samples, or fix its threshold under "thresholds" in the gates.`,
    );
  }

  /** Returns the training rows that satisfy the rules from the root to `node`, except conditions without a threshold. */
  private findMatchingRows(node: number): Uint32Array {
    return getPathToRoot(this.gates.nodes, node).reduce((rows, ancestor) => {
      const clauses = groupIntoClauses(this.gates.nodes[ancestor].conditions);
      const setClauses = clauses.filter((clause) => clause.some(({ marker }) => this.hasThreshold(ancestor, marker)));
      return this.filterRows(rows, ancestor, setClauses.flat());
    }, this.markerLevels.cells.trainingRows);
  }

  /** Returns whether `marker` has a fitted or a fixed threshold in every sample, in the rule of `node`. */
  hasThreshold(node: number, marker: string): boolean {
    return this.getState(marker) === "fitted" || this.isFixed(node, marker);
  }

  /**
   * Marks as positive in all cells each marker without a threshold that the rule of `node` requires, if most cells are
   * positive for a marker of its subtypes. Those cells have the marker by the tree's definition, and no cell has less.
   */
  private findUniformlyPositiveMarkers(node: number): void {
    const { nodes } = this.gates;
    const markers = groupIntoClauses(nodes[node].conditions).flatMap(([{ marker, positive }, alternative]) =>
      positive && !alternative && !this.hasThreshold(node, marker) && this.isDetectedThroughout(marker) ? marker : [],
    );
    if (markers.length === 0) return;
    const subtypeRows = new Set<number>();
    for (const [descendant, { conditions }] of nodes.entries()) {
      const isDescendant = descendant !== node && getPathToRoot(nodes, descendant).includes(node);
      if (isDescendant && conditions.some(({ marker, positive }) => positive && this.hasThreshold(descendant, marker)))
        for (const row of this.findMatchingRows(descendant)) subtypeRows.add(row);
    }
    if (subtypeRows.size > MIN_SUBTYPE_FRACTION * this.markerLevels.cells.trainingRows.length)
      for (const marker of markers) this.states.set(marker, "all positive");
  }
}
