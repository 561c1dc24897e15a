import { type Field, type Table, tableFromRecords, tableRecords } from "../../data/table.ts";
import { mean, sum } from "../../numerics/statistics.ts";
import { compareEvidence, isWinningOutcome, type MaskEvidence } from "./compare-evidence.ts";
import { NUCLEUS_COUNT_COLUMNS } from "./nuclei/count-nuclei.ts";
import { computeDifferenceMargin, computeRatio, type RatioTerm, sumBySample } from "./ratio-measure.ts";

type Row = Record<string, Field>;

const COMPARISON_COLUMNS = ["segmentation", "against", "nuclear_lead", "margin", "better", "reason"];

function groupByMask(table?: Table): Map<string, Row[]> {
  return Map.groupBy(table ? tableRecords(table) : [], ({ segmentation }) => String(segmentation));
}

/**
 * Returns one term per sample, with the mean of the finite values of `column`. Negative values are clamped to 0, so that
 * a mask is not penalized for correctly excluding an extracellular stain such as collagen.
 */
function computeSampleMeans(rows: readonly Row[] = [], column: string): RatioTerm[] {
  return Array.from(
    Map.groupBy(rows, ({ sample }) => String(sample)),
    ([sample, group]) => {
      const values = group.map((row) => Math.max(Number(row[column]), 0)).filter(Number.isFinite);
      return { sample, numerator: mean(values) || 0, denominator: Number(values.length > 0) };
    },
  );
}

const sumColumn = (rows: readonly Row[], column: string) => sum(rows.map((row) => Number(row[column])));

function collectEvidence(regions: readonly Row[], markers?: readonly Row[]): MaskEvidence {
  return {
    nuclear: regions.map(({ sample, correct, nuclei, no_signal }) => ({
      sample: String(sample),
      numerator: Number(correct),
      denominator: Number(nuclei) + Number(no_signal),
    })),
    lenientScore: sumColumn(regions, "correct") / (sumColumn(regions, "nuclei") + sumColumn(regions, "no_stain")),
    contrast: regions.map(({ sample, outline_stain, nearby_stain }) => ({
      sample: String(sample),
      numerator: Number(outline_stain) - Number(nearby_stain),
      denominator: Number(nearby_stain),
    })),
    fit: computeSampleMeans(markers, "fit"),
    coverage: computeSampleMeans(markers, "outside").map((term) => ({
      ...term,
      numerator: term.denominator - term.numerator,
    })),
    nucleusCount: sumColumn(regions, "nuclei"),
    cellCount: sumColumn(regions, "cells"),
  };
}

/** Returns the 1-based rank of each score in descending order. Equal scores have the same rank. */
const computeRanks = (scores: readonly number[]) =>
  scores.map((score) => 1 + scores.filter((other) => other > score).length);

/** Returns each mask's number of samples with a score, and the number in which no mask scores higher. */
function countSampleWins(termsByMask: readonly (readonly RatioTerm[])[]) {
  const scoresByMask = termsByMask.map((terms) => sumBySample(terms).map((sample) => computeRatio([sample])));
  return scoresByMask.map((scores) => ({
    samples: scores.filter(Number.isFinite).length,
    samples_won: scores.filter((score, sample) => scoresByMask.every((other) => score >= other[sample])).length,
  }));
}

/**
 * Ranks masks by their mean F1 if `accuracy` is defined. Otherwise, a mask's rank follows from the number of masks that
 * the images show to be better, so masks that cannot be distinguished have the same rank.
 */
export function rankMasks(nuclei: Table, markers: Table, accuracy?: Table): { ranking: Table; comparisons: Table } {
  const [regionRows, markerRows, accuracyRows] = [nuclei, markers, accuracy].map(groupByMask);
  const masks = Array.from(regionRows, ([name, regions]) => ({
    name,
    regions,
    evidence: collectEvidence(regions, markerRows.get(name)),
    f1: computeSampleMeans(accuracyRows.get(name), "mean_f1"),
  }));
  const comparisons = masks.flatMap(({ name, evidence }) =>
    masks
      .filter((other) => other.name !== name)
      .map((other) => {
        const reason = compareEvidence(evidence, other.evidence);
        const margin = computeDifferenceMargin(evidence.nuclear, other.evidence.nuclear);
        return {
          segmentation: name,
          against: other.name,
          nuclear_lead: computeRatio(evidence.nuclear) - computeRatio(other.evidence.nuclear),
          margin: Number.isFinite(margin) ? margin : Number.NaN,
          better: Number(isWinningOutcome(reason)),
          reason,
        };
      }),
  );
  const imageRanks = computeRanks(
    masks.map(({ name }) => -comparisons.filter(({ against, better }) => better && against === name).length),
  );
  const ranks = accuracy ? computeRanks(masks.map(({ f1 }) => computeRatio(f1))) : imageRanks;
  const sampleWins = countSampleWins(masks.map(({ f1, evidence }) => (accuracy ? f1 : evidence.nuclear)));
  const records = masks.map(({ name, regions, evidence, f1 }, index) => ({
    segmentation: name,
    rank: ranks[index],
    ...sampleWins[index],
    mean_f1: computeRatio(f1),
    image_rank: imageRanks[index],
    fit: computeRatio(evidence.fit),
    outside: computeRatio(computeSampleMeans(markerRows.get(name), "outside")),
    nuclear_score: computeRatio(evidence.nuclear),
    outline_contrast: computeRatio(evidence.contrast),
    ...Object.fromEntries(NUCLEUS_COUNT_COLUMNS.map((column) => [column, sumColumn(regions, column)])),
  }));
  const countWins = (name: string) => comparisons.filter((row) => row.better && row.segmentation === name).length;
  records.sort((a, b) => a.rank - b.rank || countWins(b.segmentation) - countWins(a.segmentation));
  return {
    ranking: tableFromRecords(records),
    comparisons: tableFromRecords(comparisons, COMPARISON_COLUMNS),
  };
}
