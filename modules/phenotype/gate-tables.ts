import { findParentPopulation, type GateNode } from "../data/gates.ts";
import { type Table, tableFromRecords } from "../data/table.ts";
import { computeExtent, computeHistogram } from "./column-scan.ts";
import type { UnlistedSamples } from "./manual-gates.ts";
import { countPositiveCells, type MarkerGate, type Population } from "./population.ts";

const HISTOGRAM_BINS = 40;

interface UsedGate {
  readonly parent: string;
  readonly marker: string;
  readonly gate: MarkerGate;
}

/**
 * Returns the gates that the rules of `nodes` reference, grouped by parent population in tree order. The status of a
 * marker in `unlistedSamples` reports that its threshold is fixed in only some samples.
 */
export function listUsedGates(
  nodes: readonly GateNode[],
  populations: readonly Population[],
  unlistedSamples?: ReadonlyMap<string, UnlistedSamples>,
): UsedGate[] {
  const markersByNode = nodes.map(() => new Set<string>());
  for (const [index, { conditions }] of nodes.entries()) {
    for (const { marker } of conditions) markersByNode[findParentPopulation(nodes, index)].add(marker);
  }
  return nodes.flatMap(({ name }, index) =>
    [...markersByNode[index]].map((marker): UsedGate => {
      const gate = populations[index].getGate(marker);
      const unlisted = unlistedSamples?.get(marker);
      if (!unlisted) return { parent: name, marker, gate };
      const status = unlisted.isFitted ? "partly fixed" : "partly set";
      return { parent: name, marker, gate: { ...gate, status, fittedOn: unlisted.samples.join(", ") } };
    }),
  );
}

export function buildThresholdTable(gates: readonly UsedGate[]): Table {
  const records = gates.map(({ parent, marker, gate: { values, split, fixedThreshold, status, fittedOn } }) => {
    const threshold = split?.threshold ?? Number.NaN;
    return {
      parent,
      marker,
      cells: values.length,
      threshold,
      threshold_raw: fixedThreshold ?? Math.expm1(threshold),
      positive: status === "all positive" ? 1 : countPositiveCells(values, split) / Math.max(1, values.length),
      status,
      fitted_on: fittedOn ?? "",
    };
  });
  return tableFromRecords(records);
}

export function buildComponentTable(gates: readonly UsedGate[]): Table {
  const records = gates.flatMap(({ parent, marker, gate }) =>
    gate.components.map(({ count, mean, variance }, index) => {
      return { parent, marker, component: index + 1, cells: count, mean, sd: Math.sqrt(variance) };
    }),
  );
  return tableFromRecords(records, ["parent", "marker", "component", "cells", "mean", "sd"]);
}

export function buildHistogramTable(gates: readonly UsedGate[]): Table {
  const records = gates.flatMap(({ parent, marker, gate }) =>
    buildHistogramRecords(gate.values).map((bin) => ({ parent, marker, ...bin })),
  );
  return tableFromRecords(records, ["parent", "marker", "value", "cells"]);
}

function buildHistogramRecords(values: Float64Array): { value: number; cells: number }[] {
  if (values.length === 0) return [];
  const [minValue, maxValue] = computeExtent(values);
  const width = (maxValue - minValue || 1) / HISTOGRAM_BINS;
  const sums = computeHistogram(values, minValue, width, HISTOGRAM_BINS);
  return Array.from({ length: HISTOGRAM_BINS }, (_, bin) => ({
    value: minValue + (bin + 0.5) * width,
    cells: sums[3 * bin],
  }));
}
