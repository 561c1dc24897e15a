import { computed, effect, signal, untracked } from "@preact/signals";
import { pointer, select } from "d3-selection";
import { zoom, zoomIdentity } from "d3-zoom";
import type { Point } from "../../../modules/data/annotations.ts";
import type { Window } from "../../../modules/data/image.ts";
import { regionsFile } from "../state/edits.ts";
import { cells, image, sample, sampleBounds } from "../state/run.ts";
import { selectCell } from "../state/selection.ts";
import {
  activeCrop,
  activeTeachMode,
  addRegion,
  cropFile,
  editOutlines,
  getCropWindow,
  openCrop,
  outlineTool,
  toggleExample,
} from "../state/teach.ts";
import { requestedWindow, toSamplePoint, viewportSize, viewTransform } from "../state/viewport.ts";
import type { TissueRenderer } from "./tissue-renderer.ts";

const MIN_STROKE_STEP = 2;
const FIT_FRACTION = 0.96;
/** The width and height of the initial view of a slide whose overview is slow to compute. */
const INITIAL_WINDOW_SIDE = 600;

/** Whether the space bar is held, which makes a drag pan even while a drawing tool is active. */
export const isPanForced = signal(false);
/** The path that the user is drawing, in sample coordinates. */
export const stroke = signal<readonly Point[] | undefined>(undefined);

/** The shape that a drag draws, and its effect. It is undefined if a drag pans. */
export const drawingTool = computed(
  (): { shape: "line" | "polygon" | "rectangle"; apply(path: readonly Point[]): unknown } | undefined => {
    if (isPanForced.value) return undefined;
    if (activeCrop.value) return { shape: outlineTool.value === "Draw" ? "polygon" : "line", apply: editOutlines };
    if (activeTeachMode.value === "Fix outlines" && !cropFile.value && cells.value.data?.hasMask && image.value.data)
      return { shape: "rectangle", apply: (path) => path.length > 1 && openCrop(getCropWindow(path)) };
    const canExclude = regionsFile.value?.contents.value && sampleBounds.value && !cells.value.data?.unit;
    return activeTeachMode.value === "Exclude regions" && canExclude
      ? { shape: "polygon", apply: addRegion }
      : undefined;
  },
);

function getInitialWindow(bounds: Window): Window {
  if (!image.value.data?.isOverviewSlow) return bounds;
  const side = INITIAL_WINDOW_SIDE;
  return { x: (bounds.width - side) / 2, y: (bounds.height - side) / 2, width: side, height: side };
}

/** Binds panning and zooming to `element`, and returns a function that zooms by a factor. */
function bindNavigation(element: HTMLElement): (factor: number) => void {
  const target = select(element);
  const behavior = zoom<HTMLElement, unknown>()
    .clickDistance(4)
    .filter(
      (event: MouseEvent) => event.type === "wheel" || event.button === 1 || (!event.button && !drawingTool.value),
    )
    .on("zoom", ({ transform }) => {
      viewTransform.value = transform;
    });
  target.call(behavior).on("dblclick.zoom", null);
  const getFitScale = ({ width, height }: Window) =>
    Math.min(viewportSize.value.width / width, viewportSize.value.height / height);
  const showWindow = (window: Window, fraction: number) => {
    const { width, height } = viewportSize.value;
    const transform = zoomIdentity.translate(width / 2, height / 2).scale(fraction * getFitScale(window));
    target.call(behavior.transform, transform.translate(-window.x - window.width / 2, -window.y - window.height / 2));
  };
  let fittedSample: string | undefined;
  effect(() => {
    const bounds = sampleBounds.value;
    if (!bounds || viewportSize.value.width === 0) return;
    const fitScale = getFitScale(bounds);
    behavior.scaleExtent([fitScale / 3, Math.max(48, 50 * fitScale)]);
    if (fittedSample !== sample.peek()) untracked(() => showWindow(getInitialWindow(bounds), FIT_FRACTION));
    fittedSample = sample.peek();
  });
  requestedWindow.subscribe((window) => window && showWindow(window, FIT_FRACTION));
  return (factor) => target.call(behavior.scaleBy, factor);
}

function bindDrawing(element: HTMLElement): void {
  const getPoint = (event: PointerEvent) => toSamplePoint(viewTransform.value, pointer(event, element));
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !drawingTool.value) return;
    element.setPointerCapture(event.pointerId);
    stroke.value = [getPoint(event)];
  });
  element.addEventListener("pointermove", (event) => {
    const [last, point] = [stroke.value?.at(-1), getPoint(event)];
    if (
      stroke.value &&
      last &&
      Math.hypot(point[0] - last[0], point[1] - last[1]) * viewTransform.value.k >= MIN_STROKE_STEP
    )
      stroke.value = [...stroke.value, point];
  });
  element.addEventListener("pointerup", () => {
    const path = stroke.value;
    stroke.value = undefined;
    if (path) drawingTool.value?.apply(path);
  });
  element.addEventListener("pointercancel", () => {
    stroke.value = undefined;
  });
}

/** Binds the mouse and touch gestures of the tissue view to `element`, and returns a function that zooms by a factor. */
export function bindTissueGestures(element: HTMLElement, renderer: TissueRenderer): (factor: number) => void {
  new ResizeObserver(() => {
    viewportSize.value = { width: element.clientWidth, height: element.clientHeight };
  }).observe(element);
  bindDrawing(element);
  element.addEventListener("click", (event) => {
    if (drawingTool.value || activeCrop.value) return;
    const row = renderer.findCell(pointer(event, element));
    if (activeTeachMode.value !== "Label cells" || event.shiftKey) selectCell(row);
    else if (row !== undefined) toggleExample(row);
  });
  return bindNavigation(element);
}
