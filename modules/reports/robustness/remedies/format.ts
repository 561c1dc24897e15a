import { formatRoundedCount } from "../../../../engine/common/format.ts";
import type { Field } from "../../../data/table.ts";
import type { Remedy } from "../../../robustness/remedies/remedies.ts";
import type { ResultTables } from "../../common/result-tables.ts";

const DISPLAY_NAMES: Record<Remedy, string> = {
  none: "Plain means",
  erode: "Eroded masks",
  median: "Medians",
  nucleus: "Nuclei only",
};
const CONFIG_NAMES: Record<Exclude<Remedy, "none">, string> = {
  erode: "eroded",
  median: "marker-medians",
  nucleus: "nuclear-only",
};

/**
 * Formats `fraction` as a percentage with one decimal place, because remedies often differ by less than one percentage
 * point.
 */
export function formatPercentWithDecimal(fraction: Field): string {
  const tenths = Math.round(1000 * Number(fraction));
  return `${tenths < 0 ? "−" : ""}${(Math.abs(tenths) / 10).toFixed(1)}%`;
}

export const getRemedyDisplayName = (remedy: Field) => DISPLAY_NAMES[remedy as Remedy];

/** Returns the command-line options that apply `remedy` with the same settings as in this run. */
export function formatRemedyCliOptions(remedy: Field, results: ResultTables): string {
  const depths = results.getDistinctValues("settings", "depth", { remedy });
  const hasDepth = remedy === "erode" && depths.length === 1;
  const hasNuclei = remedy === "nucleus" && results.getDistinctValues("settings", "nuclei").includes("mask");
  return [
    `--config ${CONFIG_NAMES[remedy as keyof typeof CONFIG_NAMES]}`,
    ...(hasDepth ? [`--set features.depth=${depths[0]}`] : []),
    ...(hasNuclei ? ["--set 'features.nuclei=$sample.nuclei'"] : []),
  ].join(" ");
}

/** Returns a description of each ranked remedy except the baseline, including the remedy's command-line options. */
export function describeRemedies(results: ResultTables): string[] {
  const depth = results
    .getDistinctValues("settings", "depth")
    .map((pixels) => formatRoundedCount(Number(pixels), "pixel"))
    .join(" or ");
  const sources = results
    .getDistinctValues("settings", "nuclei")
    .map((source) =>
      source === "mask"
        ? "the part of each cell that lies in your nuclear mask, which was itself left free of errors"
        : "the part of each cell that is brighter in the nuclear channels than the cell's own mean, since no nuclear mask was given",
    );
  const descriptions: Record<string, string> = {
    erode: `means of each cell less a rim of ${depth}`,
    median: "each marker's median over the cell's pixels",
    nucleus: `means of ${sources.join("; or of ")}`,
  };
  return results
    .getRows("ranking")
    .filter(({ remedy }) => remedy !== "none")
    .map(
      ({ remedy }) =>
        `${getRemedyDisplayName(remedy)}: ${descriptions[remedy]}. To use it: ${formatRemedyCliOptions(remedy, results)}`,
    );
}
