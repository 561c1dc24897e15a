import { type GateNode, type Gates, listGatedMarkers } from "../../modules/data/gates.ts";
import { gates as gatesType } from "../../modules/ports/gates.type.ts";
import { listThresholdSettings, type ThresholdSetting } from "./edits/update-thresholds.ts";
import { findInputSources, type GraphTask, type RecordedRun } from "./recorded-run.ts";

/** A marker's threshold within one population, as the run fitted or fixed it. */
export interface GateResult {
  readonly parent: string;
  readonly marker: string;
  /** The threshold in the units of the gates file, for a staining gain of 1. It is null if none could be set. */
  readonly threshold: number | null;
  readonly status: string;
}

export interface GatingResult {
  readonly nodes: readonly GateNode[];
  readonly gates: readonly GateResult[];
  /** The thresholds that the run's gating tree fixed. */
  readonly settings: readonly ThresholdSetting[];
  /** The thresholds that the run's manual gates fixed, which override the tree's thresholds for their markers. */
  readonly manualSettings: readonly ThresholdSetting[];
  /** The estimated brightness of each gated marker in each sample, which multiplies a fitted threshold. */
  readonly gains: readonly { readonly sample: string; readonly marker: string; readonly gain: number }[];
  readonly types: readonly { readonly type: string; readonly status: string; readonly gates: string }[];
}

/** Returns the tree and thresholds of the task that assigned cell types, or undefined if the task has no gating tree. */
export async function loadGating(run: RecordedRun, task: GraphTask | undefined): Promise<GatingResult | undefined> {
  const [treeSource] = task ? findInputSources(task, "gates") : [];
  if (!task || !treeSource) return undefined;
  const tree: Gates = await run.loadValue(treeSource, gatesType);
  const manual = task.inputs.manual_gates && (await run.loadValue(task.inputs.manual_gates[0], gatesType));
  const thresholds = await run.loadRecords<GateResult & { threshold_raw: number }>(task, "thresholds");
  const gains = await run.loadRecords<GatingResult["gains"][number]>(task, "staining");
  const markers = listGatedMarkers(tree.nodes);
  return {
    nodes: tree.nodes,
    gates: thresholds.map(({ parent, marker, threshold_raw, status }) => ({
      parent,
      marker,
      threshold: threshold_raw,
      status,
    })),
    settings: listThresholdSettings(tree),
    manualSettings: manual ? listThresholdSettings(manual) : [],
    gains: gains.filter(({ marker }) => markers.includes(marker)),
    types: await run.loadRecords(task, "types"),
  };
}
