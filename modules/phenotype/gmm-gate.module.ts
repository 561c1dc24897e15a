import { defineModule, optional } from "../../engine/module/index.ts";
import { findParentPopulation, isScimapWorkflow, listGatedMarkers } from "../data/gates.ts";
import { keyedLike } from "../data/table.ts";
import { gates } from "../ports/gates.type.ts";
import { table } from "../ports/table.type.ts";
import { getColumnNamesByRole } from "../ports/table-sketch.ts";
import { assignTypes, findPopulations } from "./assign-types.ts";
import { chooseWorkflowTypes } from "./choose-workflow-types.ts";
import { buildComponentTable, buildHistogramTable, buildThresholdTable, listUsedGates } from "./gate-tables.ts";
import { alignSamples, findSampleColumn, listRequiredMarkers, mergeManualGates } from "./manual-gates.ts";
import { assertHasMarkers, computeLog1pMarkers } from "./marker-values.ts";
import { buildLabelColumns, listLabelNames } from "./type-labels.ts";
import { buildTypeTable, computeSeparation } from "./type-table.ts";

export default defineModule({
  name: "gmm-gate",
  summary: "Assigns each cell a type from a gating tree, with thresholds from Gaussian mixtures.",
  inputs: { cells: table, gates, manual_gates: optional(gates) },
  params: {},
  outputs: { labels: table, types: table, thresholds: table, histograms: table, components: table },
  check({ cells, gates, manual_gates: manual }) {
    if (!cells?.columns || !gates) return;
    assertHasMarkers(getColumnNamesByRole(cells.columns, "marker", "nuclear"), listRequiredMarkers(gates, manual));
    return { labels: { mostRows: cells.mostRows, labels: listLabelNames(gates.nodes) } };
  },
  run: ({ cells, gates: tree, manual_gates: manual }) => {
    const { nodes } = tree;
    assertHasMarkers(getColumnNamesByRole(cells.columns, "marker", "nuclear"), listRequiredMarkers(tree, manual));
    const { gates, logs, unlistedSamples } = alignSamples(
      mergeManualGates(tree, manual),
      cells,
      computeLog1pMarkers(cells, listGatedMarkers(nodes)),
    );
    const populations = findPopulations(gates, logs, cells.rows);
    const getGate = (node: number, marker: string) => populations[findParentPopulation(nodes, node)].getGate(marker);
    const { codes, matches } = isScimapWorkflow(nodes)
      ? chooseWorkflowTypes(nodes, {
          columns: logs,
          sampleCodes: findSampleColumn(cells)?.codes ?? new Uint32Array(cells.rows),
          getThreshold: (node, marker) => getGate(node, marker).split?.threshold,
        })
      : { codes: assignTypes(nodes, populations), matches: populations.map(({ source }) => source.rows) };
    const getSeparation = (node: number, marker: string) => {
      const { values, split } = getGate(node, marker);
      if (!split || unlistedSamples.get(marker)?.isFitted === false) return undefined;
      return computeSeparation(values, split.threshold);
    };
    const gatesInUse = listUsedGates(nodes, populations, unlistedSamples);
    return {
      labels: keyedLike(cells, buildLabelColumns(nodes, codes)),
      types: buildTypeTable(nodes, { codes, matches, getSeparation }),
      thresholds: buildThresholdTable(gatesInUse),
      histograms: buildHistogramTable(gatesInUse),
      components: buildComponentTable(gatesInUse),
    };
  },
});
