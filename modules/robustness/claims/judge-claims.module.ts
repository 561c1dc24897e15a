import { defineModule, InputError, optional, Type } from "../../../engine/module/index.ts";
import { columnNamed, type Table, tableFromRecords, tableRecords } from "../../data/table.ts";
import { findNearestValue } from "../../numerics/statistics.ts";
import { summarizeOwnF1 } from "../../perturb/plausible/own-f1.ts";
import { table } from "../../ports/table.type.ts";
import { explainEffect, explainSegmentation } from "./explain.ts";
import { type ClaimJudgment, type F1LevelSummary, judgeClaim, type ReplicateResult } from "./judge.ts";
import { MAX_LEAK } from "./spillover.ts";
import type { ClaimResult } from "./test-claims.ts";

const VERDICT_COLUMNS = [
  ...["claim", "verdict", "effect", "segmentation", "causes", "breaks_at", "estimate", "scale", "standard_error"],
  ...["p", "p_adjusted", "range_low", "range_high", "without_spillover", "f1", "replicates", "held", "share_holding"],
  ...["mean", "shift", "spread", "finding", "effect_reason", "segmentation_reason", "reason"],
];
const LEVEL_COLUMNS = ["claim", "f1", "replicates", "held", "share_holding", "mean", "shift", "spread"];

const buildLevelRecord = ({ reference }: ClaimJudgment, { isSystematic, ...level }: F1LevelSummary) => ({
  ...reference,
  ...level,
  share_holding: level.held / level.replicates,
});

function buildVerdictRecord(judgment: ClaimJudgment) {
  const { verdict, effect, segmentation, range } = judgment;
  const [effectReason, segmentationReason] = [explainEffect(judgment), explainSegmentation(judgment)];
  return {
    ...buildLevelRecord(judgment, judgment.level),
    ...{ verdict, effect, segmentation, range_low: range.low, range_high: range.high },
    causes: judgment.causes.join(" "),
    breaks_at: judgment.firstFailingLevel?.f1 ?? Number.NaN,
    effect_reason: effectReason,
    segmentation_reason: segmentationReason,
    reason: `${effectReason} ${segmentationReason}`,
  };
}

/** Returns a function that lists a claim's rows in `results`. The list is empty only if there are no results. */
function indexByClaim(results: Table | undefined, requiredColumns: readonly string[]) {
  if (!results?.rows) return (): ReplicateResult[] => [];
  const columns = ["claim", ...requiredColumns].map((name) => columnNamed(results, name));
  const rowsByClaim = Map.groupBy(tableRecords({ ...results, columns }) as ReplicateResult[], ({ claim }) => claim);
  return (claim: string) => {
    const rows = rowsByClaim.get(claim);
    if (!rows) throw new InputError(`Claim "${claim}" has no replicates. Test the same claims on every mask.`);
    return rows;
  };
}

const extractEstimates = (rows: readonly ReplicateResult[]) => rows.map(({ estimate }) => estimate);

export default defineModule({
  name: "judge-claims",
  summary: "Answers whether each claimed effect is there, and whether segmentation could have made or hidden it.",
  inputs: { reference: table, own: optional(table), accuracy: optional(table), replicates: optional(table) },
  params: {
    own_f1: Type.Number({
      minimum: 1,
      maximum: 100,
      default: 80,
      description: "The F1 of your masks, if there is no accuracy input. Without own, the nearest level stands in.",
    }),
    required: Type.Number({
      minimum: 0.5,
      maximum: 1,
      default: 0.9,
      description: "The fraction of replicates that must retain a third of the effect, or the side of a cutoff.",
    }),
    bias_factor: Type.Number({
      minimum: 0,
      default: 2,
      description: "If errors enlarge an effect, the effect must exceed this multiple of the enlargement.",
    }),
    most_leak: Type.Number({
      minimum: 0,
      maximum: MAX_LEAK,
      default: MAX_LEAK,
      description: "Cells that are this many times as bright as their neighbors are never called spillover.",
    }),
  },
  outputs: { verdicts: table, levels: table },
  run({ reference, own, accuracy, replicates, own_f1, ...criteria }) {
    columnNamed(reference, "holds");
    const listOwnRows = indexByClaim(own, ["estimate"]);
    const listReplicateRows = indexByClaim(replicates, ["estimate", "f1"]);
    const ownF1 = accuracy ? summarizeOwnF1(accuracy).f1 : own_f1;
    const judgments = (tableRecords(reference) as ClaimResult[]).map((result) => {
      const rowsByF1 = Map.groupBy(listReplicateRows(result.claim), ({ f1 }) => f1);
      const levels = Array.from(rowsByF1, ([f1, rows]) => ({ f1, estimates: extractEstimates(rows) }));
      const ownLevel = own
        ? { f1: ownF1, estimates: extractEstimates(listOwnRows(result.claim)) }
        : levels.find(({ f1 }) => f1 === findNearestValue([...rowsByF1.keys()], ownF1));
      return judgeClaim(result, ownLevel ?? { f1: Number.NaN, estimates: [] }, levels, criteria);
    });
    const levels = judgments.flatMap((judgment) => judgment.levels.map((level) => buildLevelRecord(judgment, level)));
    return {
      verdicts: tableFromRecords(judgments.map(buildVerdictRecord), VERDICT_COLUMNS),
      levels: tableFromRecords(levels, LEVEL_COLUMNS),
    };
  },
});
