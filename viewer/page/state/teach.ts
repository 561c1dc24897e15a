import { batch, computed, signal } from "@preact/signals";
import type { Point } from "../../../modules/data/annotations.ts";
import type { Window } from "../../../modules/data/image.ts";
import { COLUMN_NAMES } from "../../shared/column-names.ts";
import { MAX_CROP_SIDE } from "../../shared/tiles.ts";
import { deleteCells, drawCell, mergeCells, splitCells } from "../outline-edits.ts";
import { type Crop, EditedFile, examplesFile, regionsFile, saveEdits } from "./edits.ts";
import { createResource } from "./resource.ts";
import {
  activeTab,
  callRunApi,
  cells,
  centroids,
  gating,
  run,
  runAction,
  sample,
  sampleBounds,
  segmentation,
} from "./run.ts";
import { requestedWindow } from "./viewport.ts";

export const OUTLINE_TOOLS = { Draw: drawCell, Merge: mergeCells, Split: splitCells, Delete: deleteCells };

const MIN_CROP_SIDE = 16;

export const teachMode = signal<"Label cells" | "Fix outlines" | "Exclude regions">("Label cells");
export const outlineTool = signal<keyof typeof OUTLINE_TOOLS>("Draw");
const chosenLabel = signal<string | undefined>(undefined);
const addedLabels = signal<readonly string[]>([]);
export const cropFile = signal<EditedFile<Crop> | undefined>(undefined);

export const activeTeachMode = computed(() => (activeTab.value === "Teach" ? teachMode.value : undefined));
export const unusedEditReasons = createResource(() => run.value && callRunApi("explainUnusedEdits", {}));

/** The crop that is being corrected, if it is in the current sample and its editor is shown. */
export const activeCrop = computed(() => {
  const crop = cropFile.value?.contents.value;
  return activeTeachMode.value === "Fix outlines" && crop?.sample === sample.value ? crop : undefined;
});

/** The labels that an example can have: the tree's types, the labels in use, and those that the user added. */
export const exampleLabels = computed(() => {
  const treeTypes = gating.value.data?.nodes.filter(({ assignable }) => assignable).map(({ name }) => name);
  const types = treeTypes
    ? [...treeTypes.slice(1), treeTypes[0]]
    : cells.value.data?.columns.find(({ name }) => name === COLUMN_NAMES.type)?.levels;
  const usedLabels = examplesFile.contents.value?.map(({ label }) => label) ?? [];
  return [...new Set([...(types ?? []), ...usedLabels, ...addedLabels.value])].filter(Boolean);
});
export const activeLabel = computed(() => chosenLabel.value ?? exampleLabels.value.at(0));

export function chooseLabel(label: string): void {
  if (!exampleLabels.value.includes(label)) addedLabels.value = [...addedLabels.value, label];
  chosenLabel.value = label;
}

/** The ID of each cell of the reference segmentation, to which examples refer, as text. */
export const cellIds = createResource(() => {
  const cellSet = cells.value.data;
  if (activeTeachMode.value !== "Label cells" || cellSet?.segmentation !== 0) return undefined;
  return cellSet
    .loadColumn(COLUMN_NAMES.id)
    .then((ids) => Array.from(ids?.values ?? [], (value) => ids?.levels?.[value] ?? String(value)));
});

/** The label of each example in the current sample, by cell ID. */
export const labelsByCellId = computed(
  () =>
    new Map(
      examplesFile.contents.value?.flatMap((example) =>
        example.sample === sample.value ? [[example.cell, example.label]] : [],
      ),
    ),
);

/** Gives the cell at `row` the active label, or removes its example if it already has that label. */
export function toggleExample(row: number): void {
  const [cell, label, examples] = [cellIds.value.data?.[row], activeLabel.value, examplesFile.contents.value];
  if (cell === undefined || label === undefined || !examples) return;
  const others = examples.filter((example) => example.sample !== sample.value || example.cell !== cell);
  const [x, y] = [centroids.value.data?.x, centroids.value.data?.y].map((values) =>
    values ? Number(values[row].toFixed(3)) : null,
  );
  examplesFile.edit(
    labelsByCellId.value.get(cell) === label ? others : [...others, { sample: sample.value, cell, label, x, y }],
  );
}

export function addRegion(path: readonly Point[]): void {
  const file = regionsFile.value;
  const ring = path.map(([x, y]): Point => [Math.round(10 * x) / 10, Math.round(10 * y) / 10]);
  if (file?.contents.value && ring.length >= 3) file.edit([...file.contents.value, [ring]]);
}

export function removeRegion(index: number): void {
  const file = regionsFile.value;
  if (file?.contents.value) file.edit(file.contents.value.toSpliced(index, 1));
}

export function editOutlines(path: readonly Point[]): void {
  const crop = activeCrop.value;
  const labels = crop && OUTLINE_TOOLS[outlineTool.value](crop, path);
  if (crop && labels) cropFile.value?.edit({ ...crop, labels });
}

/** Returns the rectangle of whole pixels from the start of `path` to its end, within the sample and `MAX_CROP_SIDE`. */
export function getCropWindow(path: readonly Point[]): Window {
  const bounds = sampleBounds.value as Window;
  const [[x, right], [y, bottom]] = [bounds.width, bounds.height].map((length, axis) => {
    const [start, end] = [path[0][axis], path[path.length - 1][axis]].map((value) =>
      Math.round(Math.max(0, Math.min(length, value))),
    );
    return [start, Math.max(start - MAX_CROP_SIDE, Math.min(start + MAX_CROP_SIDE, end))].sort((a, b) => a - b);
  });
  return { x, y, width: right - x, height: bottom - y };
}

export function openCrop(selection: Window): Promise<boolean> {
  return runAction(async () => {
    if (Math.min(selection.width, selection.height) < MIN_CROP_SIDE)
      throw new Error(`A crop must be at least ${MIN_CROP_SIDE} pixels wide and high. Drag a larger rectangle.`);
    const cropSample = sample.value;
    const stored = await callRunApi("getCrop", { segmentation: segmentation.value, sample: cropSample, selection });
    if (stored.error !== undefined) throw new Error(stored.error);
    const file = new EditedFile<Crop>(({ window, labels }, version) =>
      callRunApi("saveCrop", {
        sample: cropSample,
        version,
        contents: { selection, window, labels: Array.from(labels) },
      }),
    );
    batch(() => {
      closeCrop();
      const contents = { ...stored.contents, sample: cropSample, labels: Uint32Array.from(stored.contents.labels) };
      file.stored.value = { ...stored, contents };
      file.contents.value = contents;
      cropFile.value = file;
      requestedWindow.value = stored.contents.window;
    });
  });
}

export function closeCrop(): void {
  cropFile.value?.close();
  cropFile.value = undefined;
}

/** Saves the crop even if it has no edits, which confirms that its outlines are correct, and then closes it. */
export async function saveAndCloseCrop(): Promise<void> {
  if (cropFile.value && (await saveEdits([cropFile.value]))) closeCrop();
}
