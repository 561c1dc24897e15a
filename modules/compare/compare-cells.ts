import { requireMatchingRows } from "../data/join.ts";
import { type NumberColumn, type Table, tableFromRecords } from "../data/table.ts";
import { alignMarkerColumns } from "../data/table-markers.ts";
import { type TransformMethod, transformMarkers } from "../features/transform.ts";
import { gatherFloat64 } from "../numerics/gather.ts";
import { mean, median } from "../numerics/statistics.ts";
import { computeCorrelations } from "./correlations.ts";

function computeCorrelationError(reference: readonly Float64Array[], markers: readonly Float64Array[]): number {
  if (reference.length < 2) return 0;
  const expected = computeCorrelations(reference);
  return mean(computeCorrelations(markers).map((value, pair) => Math.abs(value - expected[pair])));
}

/** Writes `values` minus `reference` to `residuals`, and returns the mean absolute residual. */
function computeResiduals(reference: Float64Array, values: Float64Array, residuals: Float64Array): number {
  let absoluteSum = 0;
  for (let row = 0; row < residuals.length; row++) {
    residuals[row] = values[row] - reference[row];
    absoluteSum += Math.abs(residuals[row]);
  }
  return absoluteSum / residuals.length;
}

/** Returns the values of `markers` in `rows`. If those are all rows in order, the values are not copied. */
function selectRows(markers: readonly NumberColumn[], rows: Uint32Array): Float64Array[] {
  const isIdentity = rows.length === markers[0].values.length && rows.every((row, index) => row === index);
  return markers.map(({ values }) => (isIdentity ? values : gatherFloat64(values, rows)));
}

/** Compares the cells common to both tables. A residual is the value in `cells` minus the value in `reference`. */
export function compareCells(reference: Table, cells: Table, method: TransformMethod, cofactor: number) {
  const { left: referenceRows, right: cellRows } = requireMatchingRows(reference, cells);
  const isRaw = !reference.transform && !cells.transform;
  const applyTransform = (table: Table) => transformMarkers(table, isRaw ? method : "raw", cofactor);
  const [referenceMarkers, markers] = alignMarkerColumns(applyTransform(reference), applyTransform(cells));
  const [before, after] = [selectRows(referenceMarkers, referenceRows), selectRows(markers, cellRows)];
  const residuals = new Float64Array(referenceRows.length);
  const summaries = markers.map(({ name }, marker) => {
    const meanAbsoluteResidual = computeResiduals(before[marker], after[marker], residuals);
    return {
      marker: name,
      mean_residual: mean(residuals),
      median_residual: median(residuals),
      mean_absolute_residual: meanAbsoluteResidual,
    };
  });
  return {
    markers: tableFromRecords(summaries),
    scores: tableFromRecords([{ correlation_error: computeCorrelationError(before, after) }]),
  };
}
