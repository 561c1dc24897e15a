import { computed, signal } from "@preact/signals";
import type { Point } from "../../../modules/data/annotations.ts";
import type { Size, Window } from "../../../modules/data/image.ts";
import { cells, sampleBounds } from "./run.ts";

/** Maps the position p in the sample to the CSS pixel p * k + (x, y). */
export interface ViewTransform {
  readonly x: number;
  readonly y: number;
  readonly k: number;
}

export const viewTransform = signal<ViewTransform>({ x: 0, y: 0, k: 1 });
export const viewportSize = signal<Size>({ width: 0, height: 0 });
/** The rectangle of the sample that the view should move to. */
export const requestedWindow = signal<Window | undefined>(undefined);

export const toSamplePoint = ({ x, y, k }: ViewTransform, [screenX, screenY]: Point): Point => [
  (screenX - x) / k,
  (screenY - y) / k,
];

export function getVisibleWindow({ x, y, k }: ViewTransform, { width, height }: Size): Window {
  return { x: -x / k, y: -y / k, width: width / k, height: height / k };
}

/** The distance between neighboring cells if they were spread evenly over the sample. */
export const cellSpacing = computed(() => {
  const [bounds, count] = [sampleBounds.value, cells.value.data?.count];
  return bounds && count ? Math.sqrt((bounds.width * bounds.height) / count) : 10;
});

/** Centers the view on `point`, zooming in to about 12 cells across unless it is already closer. */
export function centerOnPoint([x, y]: Point): void {
  const visible = getVisibleWindow(viewTransform.value, viewportSize.value);
  const side = Math.min(12 * cellSpacing.value, visible.width, visible.height);
  requestedWindow.value = { x: x - side / 2, y: y - side / 2, width: side, height: side };
}

export function showWholeSample(): void {
  requestedWindow.value = sampleBounds.value && { ...sampleBounds.value };
}
