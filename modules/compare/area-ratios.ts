import { InputError, type Part } from "../../engine/module/index.ts";
import { filterRowIndices, requireMatchingRows } from "../data/join.ts";
import { columnNamed, keyedLike, numberColumn, numbersNamed, type Table, takeRows } from "../data/table.ts";
import { assertSameUnit } from "../data/table-units.ts";
import { quantile } from "../numerics/statistics.ts";

function getValidatedAreas(cells: Table): Float64Array {
  const areas = numbersNamed(cells, "area");
  const row = areas.findIndex((area) => !(area > 0 && area < Infinity));
  if (row < 0) return areas;
  throw new InputError(`The area in row ${row + 1} of a table is ${areas[row]}. Remove the cells that have no area.`);
}

/**
 * Returns each reference cell's median area ratio over the tables in `others` that contain the cell. A cell that is
 * absent from every table in `others` is omitted.
 */
export async function buildAreaRatioTable(reference: Table, others: readonly Part<Table>[]): Promise<Table> {
  const referenceAreas = getValidatedAreas(reference);
  const ratios = new Float64Array(reference.rows * others.length);
  const counts = new Uint32Array(reference.rows);
  for (const part of others) {
    const other = await part.load();
    const areas = getValidatedAreas(other);
    assertSameUnit([columnNamed(reference, "area"), columnNamed(other, "area")]);
    const { left: referenceRows, right: otherRows } = requireMatchingRows(reference, other);
    referenceRows.forEach((row, pair) => {
      ratios[row * others.length + counts[row]++] = areas[otherRows[pair]] / referenceAreas[row];
    });
  }
  const medians = referenceAreas.map((_, row) =>
    quantile(ratios.subarray(row * others.length, row * others.length + counts[row]), 0.5),
  );
  const matchedRows = filterRowIndices(reference.rows, (row) => counts[row] > 0);
  return takeRows(keyedLike(reference, [numberColumn("area_ratio", medians)]), matchedRows);
}
