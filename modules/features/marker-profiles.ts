import { requireMatchingRows } from "../data/join.ts";
import { getLabelColumn } from "../data/label-column.ts";
import { type Table, tableFromRecords } from "../data/table.ts";
import { requireFiniteMarkers } from "../data/table-markers.ts";
import { computeZScores } from "./transform.ts";

/**
 * Z-scores are clipped to this magnitude, so that one cluster of outliers, such as tissue debris, cannot dominate a
 * heat map's color scale.
 */
const MAX_Z_SCORE = 3;

/** Returns each marker's mean and mean z-score per label. Numeric labels are sorted in ascending order. */
export function buildMarkerProfileTable(cells: Table, labels: Table): Table {
  const { levels, codes } = getLabelColumn(labels);
  const { left, right } = requireMatchingRows(cells, labels);
  const sumByLabel = (values: Float64Array) => {
    const sums = new Float64Array(levels.length);
    for (let pair = 0; pair < left.length; pair++) sums[codes[right[pair]]] += values[left[pair]];
    return sums;
  };
  const counts = sumByLabel(new Float64Array(cells.rows).fill(1));
  const markers = requireFiniteMarkers(cells).map(({ name, values }) => ({
    name,
    sums: sumByLabel(values),
    scores: sumByLabel(computeZScores(values).map((score) => Math.max(-MAX_Z_SCORE, Math.min(score, MAX_Z_SCORE)))),
  }));
  const usedCodes = [...levels.keys()].filter((code) => counts[code] > 0);
  if (levels.every((level) => /^\d+$/.test(level))) usedCodes.sort((a, b) => Number(levels[a]) - Number(levels[b]));
  return tableFromRecords(
    usedCodes.flatMap((code) =>
      markers.map(({ name, sums, scores }) => ({
        label: levels[code],
        marker: name,
        cells: counts[code],
        mean: sums[code] / counts[code],
        z_score: scores[code] / counts[code],
      })),
    ),
  );
}
