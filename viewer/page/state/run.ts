import { batch, computed, effect, signal } from "@preact/signals";
import type { Window } from "../../../modules/data/image.ts";
import type { ApiMethods } from "../../server/api.ts";
import type { CellsInfo, ColumnInfo } from "../../server/run-view.ts";
import { COLUMN_NAMES } from "../../shared/column-names.ts";
import { LruCache } from "../../shared/lru-cache.ts";
import { type ApiParameters, type ApiResult, callApi } from "../api-client.ts";
import { formatStepName } from "../format.ts";
import { createResource } from "./resource.ts";

const MAX_CACHED_COLUMN_BYTES = 200 << 20;

export const TABS = ["Look", "Claims", "Gate", "Teach"] as const;

export const run = signal<ApiResult<"getRun"> | undefined>(undefined);
export const activeTab = signal<(typeof TABS)[number]>("Look");
export const sample = signal("");
/** The index of the segmentation whose cells are colored. The reference has index 0. */
export const segmentation = signal(0);
/** The index of a second segmentation, whose outlines are drawn in white. */
export const comparedSegmentation = signal<number | undefined>(undefined);
/** The message of the last failed action. */
export const actionError = signal<string | undefined>(undefined);
let previousSegmentation = 0;

/** Calls the server for the displayed run. A resource that calls this function reloads after a rerun. */
export const callRunApi = <Name extends keyof ApiMethods>(name: Name, parameters: ApiParameters<Name>) =>
  callApi(run.value?.id, name, parameters);

/** Runs an action of the user, and shows its error if it fails. Returns whether it succeeded. */
export async function runAction(action: () => Promise<unknown>): Promise<boolean> {
  actionError.value = undefined;
  await action().catch((error: Error) => {
    actionError.value = error.message;
  });
  return actionError.value === undefined;
}

/** Loads the server's current run, and keeps the selected sample and segmentation if the run has them. */
export async function loadRun(): Promise<void> {
  const info = await callApi(undefined, "getRun", {});
  const preferredSample = sample.value || new URLSearchParams(location.hash.slice(1)).get("sample");
  const findSegmentation = (index: number | undefined) => {
    const { family, settings } = run.value?.segmentations[index ?? -1] ?? {};
    const match = info.segmentations.findIndex((entry) => entry.family === family && entry.settings === settings);
    return match < 0 ? undefined : match;
  };
  batch(() => {
    segmentation.value = findSegmentation(segmentation.value) ?? 0;
    comparedSegmentation.value = findSegmentation(comparedSegmentation.value);
    previousSegmentation = 0;
    sample.value = (info.samples.find(({ name }) => name === preferredSample) ?? info.samples[0]).name;
    run.value = info;
  });
  document.title = `${info.pipeline} · segflow view`;
}

effect(() => {
  if (sample.value) history.replaceState(null, "", `#${new URLSearchParams({ sample: sample.value })}`);
});

export function selectSegmentation(index: number): void {
  if (index !== segmentation.value) previousSegmentation = segmentation.value;
  segmentation.value = index;
}

/** Switches to the previously shown segmentation or, at first, to the second one. */
export function flipSegmentation(): void {
  const index = previousSegmentation === segmentation.value ? Number(segmentation.value === 0) : previousSegmentation;
  if (run.value?.segmentations[index]) selectSegmentation(index);
}

export function formatSegmentationName(index: number): string {
  const { family = "", settings = "" } = run.value?.segmentations[index] ?? {};
  return `${formatStepName(family)}${settings && `: ${settings}`}`;
}

export interface ColumnData extends ColumnInfo {
  readonly values: Float64Array;
}

/** The cells of one segmentation in one sample or, if `sample` is undefined, a subsample of all samples. */
export interface CellSet extends CellsInfo {
  /** A string that identifies the run, the segmentation and the sample. */
  readonly key: string;
  readonly segmentation: number;
  readonly sample?: string;
  /** Returns undefined if there is no such column. */
  loadColumn(name: string): Promise<ColumnData | undefined>;
}

const columnCache = new LruCache<ColumnData>(MAX_CACHED_COLUMN_BYTES, ({ values }) => values.byteLength);

export async function loadCellSet(selection: { segmentation: number; sample?: string }): Promise<CellSet> {
  const runId = run.value?.id;
  const key = JSON.stringify([runId, selection.segmentation, selection.sample]);
  const info = await callApi(runId, "getCells", selection);
  const loadColumn = async (name: string) => {
    const column = info.columns.find((candidate) => candidate.name === name);
    const fetchValues = async () => new Float64Array(await callApi(runId, "getColumn", { ...selection, name }));
    return column && columnCache.getOrLoad(key + name, async () => ({ ...column, values: await fetchValues() }));
  };
  return { ...info, ...selection, key, loadColumn };
}

export const cells = createResource(
  () => run.value && loadCellSet({ segmentation: segmentation.value, sample: sample.value }),
);
export const image = createResource(() => run.value && callRunApi("getImage", { sample: sample.value }));
export const gating = createResource(
  () =>
    run.value?.segmentations[segmentation.value]?.hasTypes &&
    callRunApi("getGating", { segmentation: segmentation.value }),
);

/** Each cell's centroid. The center of a mask's pixel is at integer coordinates. */
export const centroids = createResource(() => {
  const cellSet = cells.value.data;
  if (!cellSet?.bounds) return undefined;
  const columns = Promise.all([cellSet.loadColumn(COLUMN_NAMES.x), cellSet.loadColumn(COLUMN_NAMES.y)]);
  return columns.then(([x, y]) => x && y && { x: x.values, y: y.values });
});

/** The rectangle of the current sample, in pixels or in the unit of its centroids. */
export const sampleBounds = computed((): Window | undefined => {
  const { data, isLoading } = image.value;
  if (data) return { x: 0, y: 0, width: data.width, height: data.height };
  return isLoading ? undefined : cells.value.data?.bounds;
});

/** The length in micrometers of one unit of `sampleBounds`, if it is known. */
export const micrometersPerUnit = computed(() => {
  const unit = cells.value.data?.unit;
  return unit ? { µm: 1, mm: 1000 }[unit] : (run.value?.pixelSize ?? image.value.data?.pixelSize);
});
