import { formatCount } from "../../../engine/common/format.ts";
import { cellAreas, type Mask } from "../../data/mask.ts";
import { quantile } from "../../numerics/statistics.ts";
import { sketchMask } from "../../ports/mask-sketch.ts";
import { formatDimensions, formatValue } from "./format.ts";

export function describeMask(mask: Mask): string[] {
  const { fault: validationError } = sketchMask(mask);
  const { labels, width, height, notes = [] } = mask;
  const headline = `${mask.isOpenEnded ? "Outlines that extend to" : "A mask of"} ${formatDimensions(mask)} pixels, with ${formatCount(labels.length, validationError ? "label" : "cell")}.`;
  if (validationError) return [headline, ...notes, `A run would reject it. ${validationError}`];
  const areas = cellAreas(mask);
  const [minArea, medianArea, maxArea] = [0, 0.5, 1].map((probability) => formatValue(quantile(areas, probability)));
  const coveredFraction = areas.reduce((sum, area) => sum + area) / (width * height);
  return [
    headline,
    ...notes,
    `Labels: ${labels[0]} to ${labels.at(-1)}`,
    `Areas: ${minArea} to ${maxArea} pixels, with a median of ${medianArea}`,
    `Cells cover ${Math.round(100 * coveredFraction)}% of it.`,
  ];
}
