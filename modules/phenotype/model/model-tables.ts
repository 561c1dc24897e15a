import { findParentPopulation, type Gates } from "../../data/gates.ts";
import { type Table, tableFromRecords } from "../../data/table.ts";
import { mean } from "../../numerics/statistics.ts";
import { findPopulations } from "../assign-types.ts";
import { chooseWorkflowTypes, type TypeAssignment } from "../choose-workflow-types.ts";
import { buildHistogramTable, buildThresholdTable, listUsedGates } from "../gate-tables.ts";
import { alignSamples } from "../manual-gates.ts";
import { computeLog1pMarkers, computeSignedLog1p } from "../marker-values.ts";
import type { Population } from "../population.ts";
import { buildTypeTable, computeSeparation } from "../type-table.ts";
import type { MarkerLevels } from "./marker-levels.ts";
import type { TypePrediction } from "./predict-types.ts";
import type { TreeGates } from "./tree-gates.ts";

/** Returns the table `staining`, with a row for each sample and channel. */
export function buildStainingTable({ cells, channels }: MarkerLevels): Table {
  const records = cells.samples.flatMap((sample, index) =>
    [...channels].map(([marker, { values, floors, logGains }]) => {
      const isMeasured = values
        .subarray(cells.sampleStarts[index], cells.sampleStarts[index + 1])
        .some(Number.isFinite);
      return {
        sample,
        marker,
        gain: isMeasured ? Math.exp(logGains.estimates[index]) : Number.NaN,
        standard_error: isMeasured ? logGains.standardErrors[index] : Number.NaN,
        floor: isMeasured ? floors[index] : Number.NaN,
      };
    }),
  );
  return tableFromRecords(records, ["sample", "marker", "gain", "standard_error", "floor"]);
}

/** A tree's gates as plain thresholds on log1p values, from which gates are reported and workflows are applied. */
export class ThresholdGates {
  private readonly treeGates: TreeGates;
  private readonly logs: ReadonlyMap<string, Float64Array>;
  private readonly populations: readonly Population[];
  /** The samples with a fitted threshold, for each marker that has a user's threshold in other samples. */
  private readonly fittedSamples = new Map<string, string[]>();

  constructor(treeGates: TreeGates) {
    const { markerLevels, gates } = treeGates;
    const { table, samples } = markerLevels.cells;
    const thresholds = [...gates.thresholds];
    const sampleThresholds = [...(gates.sampleThresholds ?? [])];
    const logs = new Map<string, Float64Array>();
    for (const marker of treeGates.markers) {
      const { floors, logGains, values } = markerLevels.getChannel(marker);
      const state = treeGates.getState(marker);
      const signal =
        state === "fitted"
          ? markerLevels.getThresholdSignal(marker)
          : Number.MAX_VALUE * (state === "all positive" ? -1 : 1);
      const floor = mean(floors.map((value, sample) => value * Math.exp(-logGains.estimates[sample]))) || 0;
      const isListed = [...thresholds, ...sampleThresholds].some((entry) => entry.marker === marker);
      // A user's threshold applies to uncorrected values.
      const markerLogs = isListed
        ? (computeLog1pMarkers(table, [marker]).get(marker) as Float64Array)
        : markerLevels.computeSignals(marker).map((value) => computeSignedLog1p(value + floor));
      logs.set(marker, markerLogs);
      const fixed = treeGates.getFixedGate(0, marker)?.thresholds;
      if (!fixed) thresholds.push({ marker, parent: 0, value: signal + floor });
      for (const [index, sample] of samples.entries()) {
        if (!fixed || !Number.isNaN(fixed[index])) continue;
        const value =
          state === "fitted"
            ? floors[index] + signal * Math.exp(logGains.estimates[index])
            : values.reduce((a, b) => Math.max(a, b));
        sampleThresholds.push({ marker, sample, value });
        this.fittedSamples.set(marker, [...(this.fittedSamples.get(marker) ?? []), sample]);
      }
    }
    const aligned = alignSamples({ nodes: gates.nodes, thresholds, sampleThresholds } satisfies Gates, table, logs);
    this.treeGates = treeGates;
    this.logs = aligned.logs;
    this.populations = findPopulations(aligned.gates, aligned.logs, table.rows);
  }

  chooseWorkflowTypes(): TypeAssignment {
    const { gates, markerLevels } = this.treeGates;
    return chooseWorkflowTypes(gates.nodes, {
      columns: this.logs,
      sampleCodes: markerLevels.cells.sampleIndices,
      getThreshold: (node, marker) => {
        const isSet =
          this.treeGates.getState(marker) !== "no positive population" || this.treeGates.getFixedGate(node, marker);
        return isSet ? this.getGate(node, marker).split?.threshold : undefined;
      },
    });
  }

  /** Returns the table `types`. `matches` lists the rows that match each node of the tree. */
  buildTypeTable(
    { nodes, codes, exampleNodes }: TypePrediction,
    matches = this.populations.map(({ source }) => source.rows),
  ): Table {
    const getSeparation = (node: number, marker: string) => {
      const { values, split } = this.getGate(node, marker);
      if (this.treeGates.hasThreshold(node, marker)) return computeSeparation(values, split?.threshold as number);
      return this.treeGates.getState(marker) === "all positive" || exampleNodes.has(node) ? 0 : undefined;
    };
    return buildTypeTable(nodes, { codes, matches, getSeparation });
  }

  buildGateTables(): { thresholds: Table; histograms: Table } {
    const { treeGates } = this;
    const { nodes } = treeGates.gates;
    const usedGates = listUsedGates(nodes, this.populations).map(({ parent, marker, gate }) => {
      const state = treeGates.getState(marker);
      const fittedSamples = this.fittedSamples.get(marker);
      if (fittedSamples) {
        const status = state === "fitted" ? ("partly fixed" as const) : ("partly set" as const);
        return { parent, marker, gate: { ...gate, status, fittedOn: fittedSamples.join(", ") } };
      }
      const isFixed = nodes.some(
        (_, node) =>
          node > 0 && nodes[findParentPopulation(nodes, node)].name === parent && treeGates.isFixed(node, marker),
      );
      if (isFixed) return { parent, marker, gate };
      const unset = { ...gate, fixedThreshold: undefined, split: undefined };
      return { parent, marker, gate: { ...(state === "fitted" ? gate : unset), status: state } };
    });
    return { thresholds: buildThresholdTable(usedGates), histograms: buildHistogramTable(usedGates) };
  }

  private getGate(node: number, marker: string) {
    return this.populations[findParentPopulation(this.treeGates.gates.nodes, node)].getGate(marker);
  }
}
