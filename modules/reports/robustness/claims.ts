import { formatList, formatRoundedCount } from "../../../engine/common/format.ts";
import type { DocumentBlock, VerdictCard } from "../../data/document.ts";
import { renderSvgDocument } from "../../io/render/svg.ts";
import { computePower } from "../../numerics/power.ts";
import { formatPValue } from "../../robustness/claims/explain.ts";
import { formatSignedNumber, formatSignificantDigits, formatWithUnit } from "../../robustness/claims/format.ts";
import { type ClaimVerdict, isSupportingEstimate } from "../../robustness/claims/judge.ts";
import type { ClaimResult } from "../../robustness/claims/test-claims.ts";
import { createParagraph } from "../common/blocks.ts";
import type { ResultRow } from "../common/result-tables.ts";
import type { ClaimRecords } from "./claim-records.ts";
import { CLAIM_FIGURE_CAPTION, drawClaimCharts } from "./pictures/claim.ts";
import type { RobustnessResults } from "./results.ts";

const VERDICT_STYLES: Record<ClaimVerdict, Pick<VerdictCard, "label" | "tone">> = {
  holds: { label: "Holds", tone: "good" },
  fragile: { label: "Fragile", tone: "warning" },
  contradicted: { label: "Contradicted", tone: "bad" },
  "not shown": { label: "Not shown", tone: "neutral" },
  "not tested": { label: "Not tested", tone: "neutral" },
};

const TISSUE_CAPTION =
  "The tissue under the charts shows the claim's types, in the samples with the median and the extreme values. A gate's separation is the distance between its negative and positive cells, in standard deviations.";

const getVerdictStyle = ({ verdict }: ClaimRecords) => VERDICT_STYLES[verdict.verdict as ClaimVerdict];
const getAnchor = (index: number) => `claim-${index + 1}`;

function describeSamplingError({ kind, estimate, low, high, alpha, scale }: ClaimResult): string {
  if (Number.isNaN(low)) return "";
  const interval = `${formatSignificantDigits(100 * (1 - alpha), 4)}% interval`;
  const [lowRatio, highRatio] = [low, high].map((limit) => formatSignificantDigits(computePower(2, limit)));
  if (kind === "contact") return ` The ${interval} is ${lowRatio} to ${highRatio} times.`;
  if (kind === "survival") return ` The hazard ratio's ${interval} is ${lowRatio} to ${highRatio}.`;
  const limits = `${formatSignificantDigits(low)} to ${formatSignificantDigits(high)}`;
  if (kind === "cutoff") return ` Over its samples, the ${interval} is ${limits}.`;
  return ` The difference is ${formatWithUnit(estimate, scale)} (${interval} ${limits}).`;
}

function createVerdictCard(records: ClaimRecords): VerdictCard {
  const { reference, verdict } = records;
  return {
    ...getVerdictStyle(records),
    title: reference.claim,
    text: Number.isNaN(reference.estimate) ? "" : `${reference.finding}.${describeSamplingError(reference)}`,
    answers: [
      { label: `Effect: ${verdict.effect}.`, text: String(verdict.effect_reason) },
      { label: `Segmentation: ${verdict.segmentation}.`, text: String(verdict.segmentation_reason) },
    ],
  };
}

function describeVerdictCounts(results: RobustnessResults): DocumentBlock {
  const counts = Object.keys(VERDICT_STYLES).flatMap((verdict) => {
    const { length } = results.getRows("verdicts", { verdict });
    if (length === 0) return [];
    return verdict === "holds"
      ? `${length} hold${length > 1 ? "" : "s"}`
      : `${length} ${length > 1 ? "are" : "is"} ${verdict}`;
  });
  return createParagraph(`Of ${formatRoundedCount(results.claims.length, "claim")}, ${formatList(counts)}.`);
}

/** Returns every claim's verdict with its reasons, for the text summary. */
export const createVerdictCardBlocks = (results: RobustnessResults): DocumentBlock[] => [
  describeVerdictCounts(results),
  { kind: "verdicts", items: results.claims.map(createVerdictCard) },
];

/** Returns a table of every claim's verdict and answers, with links to the blocks of `createClaimBlocks`. */
export function createVerdictTableBlocks(results: RobustnessResults): DocumentBlock[] {
  const pColumns = results.claims.some(({ reference }) => reference.correction !== "none")
    ? (["p", "p_adjusted"] as const)
    : (["p"] as const);
  const rows = results.claims.map((records, index) => {
    const [{ reference, verdict }, { label, tone }] = [records, getVerdictStyle(records)];
    return [
      { text: label, tone },
      { text: reference.claim, anchor: getAnchor(index) },
      String(verdict.effect),
      ...pColumns.map((column) =>
        Number.isNaN(reference[column]) ? "" : formatPValue(reference[column]).replace(" ", ""),
      ),
      String(verdict.segmentation),
    ];
  });
  const pHeaders = pColumns.map((column) => (column === "p" ? "Raw\u00a0p" : "Adjusted\u00a0p"));
  return [
    describeVerdictCounts(results),
    { kind: "table", header: ["Verdict", "Claim", "Effect", ...pHeaders, "Segmentation"], rows },
  ];
}

function createLevelBlocks(results: RobustnessResults, { reference, verdict, own }: ClaimRecords): DocumentBlock[] {
  const createRow = (name: string, { mean, shift, spread, held, replicates }: ResultRow) => [
    name,
    formatSignificantDigits(Number(mean)),
    formatSignedNumber(Number(shift)),
    formatSignificantDigits(Number(spread), 2),
    isSupportingEstimate(reference) ? `${held} of ${replicates}` : "",
  ];
  const rows = [
    ...(own.length > 0 ? [createRow("Your masks' F1", verdict)] : []),
    ...results.getRows("claims_by_f1", { claim: reference.claim }).map((row) => createRow(`F1 ${row.f1}`, row)),
  ];
  if (rows.length === 0 || Number.isNaN(reference.estimate)) return [];
  const header = ["Errors at", `Mean estimate (${reference.scale})`, "Bias", "Spread (SD)", "Effect remains in"];
  return [
    { kind: "details", summary: "Bias and spread at each level of error", blocks: [{ kind: "table", header, rows }] },
  ];
}

/** Returns the evidence for each claim. `tissueBlocks` maps a claim's name to the blocks that draw-tissue made for it. */
export async function createClaimBlocks(
  results: RobustnessResults,
  tissueBlocks: ReadonlyMap<string, readonly DocumentBlock[]>,
): Promise<DocumentBlock[]> {
  if (results.claims.length === 0) return [];
  const captions = [CLAIM_FIGURE_CAPTION, ...(tissueBlocks.size > 0 ? [TISSUE_CAPTION] : [])];
  const blocks: DocumentBlock[] = [
    { kind: "details", summary: "How to read the figures", blocks: captions.map(createParagraph) },
  ];
  for (const [index, records] of results.claims.entries()) {
    const { claim } = records.reference;
    blocks.push(
      { kind: "subheading", text: claim, anchor: getAnchor(index) },
      { kind: "verdicts", items: [{ ...createVerdictCard(records), title: "" }] },
    );
    if (records.points.length > 0)
      blocks.push({ kind: "figure", title: "", svg: renderSvgDocument(await drawClaimCharts(records), claim) });
    blocks.push(...(tissueBlocks.get(claim) ?? []), ...createLevelBlocks(results, records));
  }
  return blocks;
}
