import { computed, signal } from "@preact/signals";
import type { Point } from "../../../modules/data/annotations.ts";
import { createResource } from "./resource.ts";
import { callRunApi, cells, centroids } from "./run.ts";
import { centerOnPoint } from "./viewport.ts";

/** The cell that the user chose. Its position identifies the corresponding cell of another segmentation. */
const selection = signal<{ cellSetKey: string; sample?: string; row: number; position?: Point } | undefined>(undefined);

/** Returns the center of the cell at `row`, in coordinates in which pixel centers are at half-integers. */
export function getCellPosition(row: number): Point | undefined {
  const [points, offset] = [centroids.value.data, cells.value.data?.hasMask ? 0.5 : 0];
  return points && [points.x[row] + offset, points.y[row] + offset];
}

/** Selects the cell at `row`, or clears the selection if `row` is undefined. */
export function selectCell(row: number | undefined, { isCentered = false } = {}): void {
  const cellSet = cells.value.data;
  const position = row === undefined ? undefined : getCellPosition(row);
  selection.value =
    cellSet && row !== undefined ? { cellSetKey: cellSet.key, sample: cellSet.sample, row, position } : undefined;
  if (isCentered && position) centerOnPoint(position);
}

/** The selected cell in the displayed segmentation. Its `row` is -1 if that segmentation has no cell there. */
export const selectedCell = createResource(() => {
  const [cellSet, selected] = [cells.value.data, selection.value];
  if (!cellSet || !selected || cellSet.sample === undefined || cellSet.sample !== selected.sample) return undefined;
  const isSameSet = cellSet.key === selected.cellSetKey;
  if (!isSameSet && !(cellSet.hasMask && selected.position)) return undefined;
  const mask = { segmentation: cellSet.segmentation, sample: cellSet.sample };
  const [x, y] = (selected.position ?? [0, 0]).map(Math.floor);
  const findRow = isSameSet ? Promise.resolve(selected.row) : callRunApi("findCell", { ...mask, x, y });
  return findRow.then(async (row) => ({
    ...mask,
    row,
    fields: row < 0 ? [] : await callRunApi("getCell", { ...mask, row }),
  }));
});

export const selectedRow = computed(() => selectedCell.value.data?.row ?? -1);

/** The selected cell's type in every segmentation that has types. */
export const selectedCellTrace = createResource(() => {
  const cell = selectedCell.value.data;
  return (
    cell &&
    cell.row >= 0 &&
    callRunApi("traceCellType", { segmentation: cell.segmentation, sample: cell.sample, row: cell.row })
  );
});
