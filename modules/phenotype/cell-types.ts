import { InputError, suggest } from "../../engine/module/index.ts";
import {
  type GateCondition,
  type Gates,
  getPathToRoot,
  parseGateClause,
  ROOT_NODE,
  splitGateRule,
} from "../data/gates.ts";
import { matchRows } from "../data/join.ts";
import { getLabelColumn } from "../data/label-column.ts";
import { finiteValues, type NumberColumn, numberColumnsWithRole, type Table } from "../data/table.ts";
import { fillIndices } from "../numerics/gather.ts";
import { computeLog1pMarkers, computeSignedLog1p } from "./marker-values.ts";
import { MarkerLevels } from "./model/marker-levels.ts";
import { TreeGates } from "./model/tree-gates.ts";
import { findLabelNodes } from "./type-labels.ts";
import { computeSeparation, MIN_SEPARATION } from "./type-table.ts";

export const ALL_CELLS_TYPE_NAME = "all cells";

/** One flag per cell: 1 if the cell belongs to a type, and 0 otherwise. */
export type MembershipMask = Uint8Array;

/**
 * Resolves a type name to a set of cells. The name is a type (which includes its subtypes), a rule such as `CD3+
 * CD20-`, or `ALL_CELLS_TYPE_NAME`.
 */
export class CellTypes {
  private readonly levels: readonly string[] = [];
  /** Each cell's index in `levels`. */
  private readonly codes: Uint32Array;
  /** Each cell's index in the tree's nodes, or -1 if its label is not in the tree. */
  private readonly nodeIndices: Int32Array;
  private readonly logValues = new Map<string, Float64Array>();
  private readonly cells: Table;
  private readonly gates: Gates;
  private cachedMarkerLevels?: MarkerLevels;
  private cachedTreeGates?: TreeGates;

  constructor(cells: Table, labels?: Table, gates: Gates = { nodes: [ROOT_NODE], thresholds: [] }) {
    this.cells = cells;
    this.gates = gates;
    this.codes = new Uint32Array(cells.rows);
    this.nodeIndices = new Int32Array(cells.rows);
    if (!labels) return;
    const { levels, codes } = getLabelColumn(labels);
    const { left: cellRows, right: labelRows } = matchRows(cells, labels);
    if (cellRows.length < cells.rows)
      throw new InputError(`Only ${cellRows.length} of the ${cells.rows} cells have a label.`);
    this.levels = levels;
    this.codes = labelRows.map((row) => codes[row]);
    const labelNodes = findLabelNodes(gates.nodes, labels);
    this.nodeIndices = new Int32Array(labelRows).map((row) => labelNodes[row]);
  }

  /** The type names defined by the labels, including their ancestors in the gating tree. */
  get names(): string[] {
    const tree = this.levels.length > 0 ? this.gates.nodes : [];
    return [...new Set([...tree.slice(1).map(({ name }) => name), ...this.levels])];
  }

  /** Returns the rule `MARKER+` for each marker that has a threshold. */
  listPositiveRules(): string[] {
    const markers = numberColumnsWithRole(this.cells, "marker").map(({ name }) => name);
    return markers.filter((marker) => this.hasThreshold(marker)).map((marker) => `${marker}+`);
  }

  selectMembers(name: string): MembershipMask {
    const members = new Uint8Array(this.cells.rows);
    if (this.names.includes(name)) {
      const { nodes } = this.gates;
      const level = this.levels.indexOf(name);
      // The root's label denotes only the cells that match no type.
      const isMemberNode = nodes.map((_, node) =>
        getPathToRoot(nodes, node).some((ancestor) => ancestor > 0 && nodes[ancestor].name === name),
      );
      for (let row = 0; row < members.length; row++)
        members[row] = Number(this.codes[row] === level || isMemberNode[this.nodeIndices[row]] === true);
    } else if (name === ALL_CELLS_TYPE_NAME) members.fill(1);
    else {
      const conditions = this.getConditions(name);
      const { inputRows } = this.treeGates.markerLevels.cells;
      const rows = this.treeGates.filterRows(fillIndices(new Uint32Array(members.length)), 0, conditions);
      for (const row of rows) members[inputRows[row]] = 1;
    }
    return members;
  }

  /** Returns the conditions that define `name`. A label that is not in the gating tree has none. */
  getConditions(name: string): GateCondition[] {
    if (this.names.includes(name)) return this.getAncestorNodes(name).flatMap(({ conditions }) => conditions);
    if (name === ALL_CELLS_TYPE_NAME) return [];
    const isPositiveRule = this.channels.some((channel) => `${channel.name}+` === name);
    return (isPositiveRule ? [name] : splitGateRule(name)).flatMap((part) => {
      const clause = parseGateClause(part);
      if (!clause) throw this.createUnknownTypeError(name);
      for (const { marker } of clause) this.findChannel(marker);
      return clause;
    });
  }

  /**
   * Returns the markers of the rule `name` that have no threshold. Every cell is classified as negative for such a
   * marker.
   */
  listUngatedMarkers(name: string): string[] {
    if (this.names.includes(name)) return [];
    return this.getConditions(name).flatMap(({ marker }) => (this.hasThreshold(marker) ? [] : marker));
  }

  /** Returns the markers of the rule `name` whose threshold separates the cells poorly. */
  listWeakMarkers(name: string): string[] {
    if (this.names.includes(name)) return [];
    const markers = new Set(this.getConditions(name).map(({ marker }) => marker));
    return [...markers].filter((marker) => {
      const { treeGates } = this;
      if (treeGates.getFixedGate(0, marker) || treeGates.getState(marker) !== "fitted") return false;
      const { markerLevels } = treeGates;
      const signals = markerLevels.computeSignals(marker, markerLevels.cells.trainingRows).filter(Number.isFinite);
      const threshold = computeSignedLog1p(markerLevels.getThresholdSignal(marker));
      return computeSeparation(signals.map(computeSignedLog1p), threshold) < MIN_SEPARATION;
    });
  }

  getIntensities(marker: string): Float64Array {
    return finiteValues(this.findChannel(marker));
  }

  getLogIntensities(marker: string): Float64Array {
    if (!this.logValues.has(marker)) {
      this.getIntensities(marker);
      this.logValues.set(marker, computeLog1pMarkers(this.cells, [marker]).get(marker) as Float64Array);
    }
    return this.logValues.get(marker) as Float64Array;
  }

  /** The channels with their staining in each sample, which is estimated on first use. */
  get markerLevels(): MarkerLevels {
    this.cachedMarkerLevels ??= new MarkerLevels(this.cells);
    return this.cachedMarkerLevels;
  }

  /** The gates of rules, with the staining correction of `phenotype`. They are fitted on first use. */
  private get treeGates(): TreeGates {
    const thresholds = this.gates.thresholds.filter(({ parent }) => parent === 0);
    this.cachedTreeGates ??= new TreeGates(this.markerLevels, {
      ...this.gates,
      nodes: [ROOT_NODE],
      thresholds,
    });
    return this.cachedTreeGates;
  }

  private findChannel(marker: string): NumberColumn {
    const column = this.channels.find(({ name }) => name === marker);
    if (column) return column;
    const names = this.channels.map(({ name }) => name);
    throw new InputError(`The cells have no marker "${marker}". ${suggest(marker, names)}`);
  }

  private get channels(): NumberColumn[] {
    return [...numberColumnsWithRole(this.cells, "marker"), ...numberColumnsWithRole(this.cells, "nuclear")];
  }

  private hasThreshold(marker: string): boolean {
    return this.treeGates.hasThreshold(0, marker);
  }

  private getAncestorNodes(name: string) {
    const { nodes } = this.gates;
    const node = nodes.findIndex((candidate) => candidate.name === name);
    return getPathToRoot(nodes, node).map((ancestor) => nodes[ancestor]);
  }

  private createUnknownTypeError(name: string): InputError {
    const hint =
      this.names.length > 0 ? suggest(name, [...this.names, ALL_CELLS_TYPE_NAME]) : "No gating tree was specified.";
    return new InputError(`There is no cell type "${name}". ${hint} A rule, such as "CD3+ CD20-", also names a type.`);
  }
}
