import { InputError } from "../../../engine/module/index.ts";
import { type Field, type Table, tableFromRecords, tableRecords } from "../../data/table.ts";
import { mean } from "../../numerics/statistics.ts";

type ScoreRecord = Record<string, Field>;
type RemedyVerdict =
  "helps" | "doing nothing" | "no help" | "less stable" | "loses cells" | "shifts labels" | "destroys signal";

/** Minimum mean cost reduction for the verdict "helps", relative to the baseline's fraction of changed labels. */
const MIN_RELATIVE_GAIN = 0.05;
/** Minimum fraction of replicates with a cost reduction for the verdict "helps". */
const MIN_IMPROVED_FRACTION = 0.75;
/** Median marker contrast, relative to the baseline, below which the verdict is "destroys signal". */
export const MIN_SIGNAL_RATIO = 0.7;
/**
 * Minimum cell count of a cell type, relative to the baseline. If any type is below this ratio, the verdict is
 * "destroys signal".
 */
export const MIN_TYPE_SIZE_RATIO = 0.5;

const computeColumnMean = (rows: readonly ScoreRecord[], column: string) =>
  mean(rows.map((row) => Number(row[column])).filter(Number.isFinite));

/** Returns the number of lost, unmatched and mislabeled cells, as a fraction of the baseline's cell count. */
const computeFailureRate = ({ lost, appeared }: ScoreRecord, mislabelRate: number) =>
  Number(lost) + Number(appeared) + (1 - Number(lost)) * (mislabelRate || 0);

/**
 * Returns the cost of one replicate. The cost includes the stable labels that the remedy changes, because a remedy that
 * assigned one label to all cells would otherwise be optimal.
 */
const computeCost = (row: ScoreRecord) =>
  computeFailureRate(row, Math.min(Number(row.changed) + Number(row.overturned), 1));

function getVerdict(rows: readonly ScoreRecord[], baseline: readonly ScoreRecord[]): RemedyVerdict {
  if (rows === baseline) return "doing nothing";
  if (
    computeColumnMean(rows, "signal") < MIN_SIGNAL_RATIO ||
    computeColumnMean(rows, "shrunken_to") < MIN_TYPE_SIZE_RATIO
  )
    return "destroys signal";
  const gains = rows.map((row, replicate) => computeCost(baseline[replicate]) - computeCost(row));
  const margin = MIN_RELATIVE_GAIN * computeColumnMean(baseline, "changed");
  if (mean(gains) > margin && gains.filter((gain) => gain > 0).length >= MIN_IMPROVED_FRACTION * gains.length)
    return "helps";
  const avoided = computeColumnMean(baseline, "changed") - computeColumnMean(rows, "changed");
  if (avoided < -margin) return "less stable";
  if (!(avoided > margin) || mean(gains) > margin) return "no help";
  return computeColumnMean(rows, "lost") - computeColumnMean(baseline, "lost") > computeColumnMean(rows, "overturned")
    ? "loses cells"
    : "shifts labels";
}

function summarizeRemedy(rows: readonly ScoreRecord[], baseline: readonly ScoreRecord[]) {
  const [{ remedy, retyped, overturned, signal, shrunken, shrunken_to, wrong_before }] = rows;
  const [changed, baselineChanged] = [rows, baseline].map((remedyRows) => computeColumnMean(remedyRows, "changed"));
  return {
    remedy,
    verdict: getVerdict(rows, baseline),
    cost: mean(rows.map(computeCost)),
    changed,
    errors_avoided: baselineChanged > 0 ? 1 - changed / baselineChanged : 0,
    cells_lost: computeColumnMean(rows, "lost") - computeColumnMean(baseline, "lost"),
    appeared: computeColumnMean(rows, "appeared"),
    ...{ retyped, overturned, signal, shrunken, shrunken_to },
    ...(wrong_before !== undefined && {
      wrong_before,
      wrong: computeColumnMean(rows, "wrong"),
      true_cost: mean(rows.map((row) => computeFailureRate(row, Number(row.wrong)))),
    }),
  };
}

/** Primary sort key of each verdict. Only "helps" ranks above the baseline, and "destroys signal" ranks last. */
const VERDICT_PRIORITIES: Partial<Record<RemedyVerdict, number>> = {
  helps: -2,
  "doing nothing": -1,
  "destroys signal": 1,
};

/**
 * Ranks the remedies in `scores`, which is the output of `score-remedy` gathered over the `remedy` axis. Each remedy
 * must have the same replicates in the same order.
 */
export function rankRemedies(scores: Table): Table {
  const records = tableRecords(scores);
  const remedies = [...new Set(records.map(({ remedy }) => remedy))];
  const groups = new Map(remedies.map((remedy) => [remedy, records.filter((row) => row.remedy === remedy)]));
  const baseline = groups.get("none");
  if (!baseline) throw new InputError('Remedies are ranked against a baseline. Add "none" to the list of remedies.');
  if ([...groups.values()].some(({ length }) => length !== baseline.length))
    throw new InputError("The remedies have different numbers of replicates. Score them all on the same masks.");
  const ranked = Array.from(groups.values(), (rows) => summarizeRemedy(rows, baseline)).sort(
    (a, b) => (VERDICT_PRIORITIES[a.verdict] ?? 0) - (VERDICT_PRIORITIES[b.verdict] ?? 0) || a.cost - b.cost,
  );
  return tableFromRecords(ranked.map((summary, index) => ({ rank: index + 1, ...summary })));
}
