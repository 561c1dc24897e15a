import { defineModule, many, optional } from "../../../engine/module/index.ts";
import { type Gates, UNKNOWN_LABEL } from "../../data/gates.ts";
import { type Table, tableFromRecords } from "../../data/table.ts";
import { median } from "../../numerics/statistics.ts";
import { gates } from "../../ports/gates.type.ts";
import { table } from "../../ports/table.type.ts";
import { countCellLabels } from "../stability/label-counts.ts";
import { getReplicateName } from "../stability/parts.ts";
import { ReferenceLabels } from "../stability/reference-labels.ts";
import {
  computeDisagreementRate,
  computeLabelErrorRates,
  computeRelabeledStableFraction,
  computeSignalRetention,
  findMinSizeRatio,
} from "./score-remedy.ts";

/**
 * Returns whether `name` is a leaf type. A parent type labels only the cells that match no subtype, so a decrease in
 * its cell count is acceptable.
 */
function isLeafType(name: string, gates?: Gates): boolean {
  return name !== UNKNOWN_LABEL && !gates?.nodes.some(({ parent }) => gates.nodes[parent]?.name === name);
}

export default defineModule({
  name: "score-remedy",
  summary: "Scores one remedy: the labels that errors change, the cells lost, and its effect on the unperturbed mask.",
  inputs: {
    cells: table,
    reference: table,
    labels: many(table),
    baseline_cells: table,
    baseline_reference: table,
    baseline_labels: many(table),
    gates: optional(gates),
    truth: optional(table),
  },
  params: {},
  outputs: { scores: table, markers: table },
  async run({ cells, reference, labels, baseline_cells, baseline_reference, baseline_labels, gates, truth }) {
    const baseline = new ReferenceLabels(baseline_reference);
    const matchToBaseline = (other: Table) => baseline.matchReplicate(other, "name").labels;
    const [before, trueLabels] = [matchToBaseline(reference), truth && matchToBaseline(truth)];
    const markers = computeSignalRetention(baseline_cells, cells);
    const baselineCounts = countCellLabels(baseline, await baseline.matchReplicates(baseline_labels, "name"));
    const unperturbedScores = {
      retyped: computeDisagreementRate(baseline.codes, before),
      overturned: computeRelabeledStableFraction(baseline, baselineCounts, before),
      signal: markers.length > 0 ? median(markers.map(({ signal }) => signal)) : 1,
      ...findMinSizeRatio(baseline, before, (name) => isLeafType(name, gates)),
      ...(trueLabels && { wrong_before: computeDisagreementRate(trueLabels, before) }),
    };
    const records = (await baseline.matchReplicates(labels, "name")).map((match, index) => ({
      replicate: getReplicateName(labels[index], index),
      ...computeLabelErrorRates(before, match),
      ...unperturbedScores,
      ...(trueLabels && { wrong: computeDisagreementRate(trueLabels, match.labels) }),
    }));
    return { scores: tableFromRecords(records), markers: tableFromRecords(markers, ["marker", "signal"]) };
  },
});
