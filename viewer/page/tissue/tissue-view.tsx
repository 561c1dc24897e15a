import { useEffect, useRef } from "preact/hooks";
import type { Point } from "../../../modules/data/annotations.ts";
import type { Window } from "../../../modules/data/image.ts";
import { CellCard } from "../panels/cell-card.tsx";
import { Notice } from "../panels/controls.tsx";
import { coloringError } from "../state/coloring.ts";
import { regionsFile } from "../state/edits.ts";
import { loadingResourceCount } from "../state/resource.ts";
import {
  actionError,
  cells,
  comparedSegmentation,
  formatSegmentationName,
  image,
  micrometersPerUnit,
  run,
  sample,
  sampleBounds,
  segmentation,
} from "../state/run.ts";
import { getCellPosition, selectedRow } from "../state/selection.ts";
import { activeCrop, activeTeachMode, getCropWindow } from "../state/teach.ts";
import { cellSpacing, showWholeSample, viewTransform } from "../state/viewport.ts";
import { bindTissueGestures, drawingTool, stroke } from "./tissue-gestures.ts";
import { isTissueDrawn, isTissueLoading, TissueRenderer, tileError } from "./tissue-renderer.ts";

const MAX_SCALE_BAR_WIDTH = 140;

const formatPolygonPath = (rings: readonly (readonly Point[])[]) => rings.map((ring) => `M${ring.join("L")}Z`).join("");
const formatRectanglePath = ({ x, y, width, height }: Window) => `M${x},${y}h${width}v${height}h${-width}Z`;

function formatStrokePath(path: readonly Point[]): string {
  const shape = drawingTool.value?.shape;
  if (shape === "rectangle") return formatRectanglePath(getCropWindow(path));
  return shape === "polygon" ? formatPolygonPath([path]) : `M${path.join("L")}`;
}

/** The vector shapes over the tissue: excluded regions, the crop, the current stroke and the selected cell's ring. */
function ShapeOverlay() {
  const { x, y, k } = viewTransform.value;
  const position = selectedRow.value >= 0 && !activeCrop.value ? getCellPosition(selectedRow.value) : undefined;
  const isNumbered = activeTeachMode.value === "Exclude regions";
  return (
    <svg class="shapes" aria-hidden="true">
      <g transform={`translate(${x},${y}) scale(${k})`}>
        {regionsFile.value?.contents.value?.map((rings, index) => (
          <g key={rings}>
            <path class="region" d={formatPolygonPath(rings)} />
            {isNumbered && (
              <text transform={`translate(${rings[0][0]}) scale(${1 / k})`} dy="-6">
                {index + 1}
              </text>
            )}
          </g>
        ))}
        {activeCrop.value && <path class="crop" d={formatRectanglePath(activeCrop.value.selection)} />}
        {stroke.value && <path class="stroke" d={formatStrokePath(stroke.value)} />}
        {position && (
          <circle class="ring" cx={position[0]} cy={position[1]} r={Math.max(12 / k, 1.1 * cellSpacing.value)} />
        )}
      </g>
    </svg>
  );
}

function ScaleBar() {
  if (!sampleBounds.value) return null;
  const unitsPerPixel = (micrometersPerUnit.value ?? 1) / viewTransform.value.k;
  const maxLength = MAX_SCALE_BAR_WIDTH * unitsPerPixel;
  const power = 10 ** Math.floor(Math.log10(maxLength));
  const length = Number((([5, 2].find((factor) => factor * power <= maxLength) ?? 1) * power).toPrecision(1));
  const label = !micrometersPerUnit.value ? `${length} px` : length >= 1000 ? `${length / 1000} mm` : `${length} µm`;
  return (
    <div class="scale-bar">
      {label}
      <div style={{ width: `${length / unitsPerPixel}px` }} />
    </div>
  );
}

function Notices() {
  const errors = [image.value.error, cells.value.error, tileError.value, coloringError.value];
  const warnings = [image.value.data?.warning, ...(cells.value.data?.warnings ?? [])];
  const dismissError = () => {
    actionError.value = undefined;
  };
  return (
    <div class="notices">
      {actionError.value && <Notice kind="error" text={actionError.value} onDismiss={dismissError} />}
      {[...new Set(errors)].map((text) => (
        <Notice key={text} kind="error" text={text} />
      ))}
      {[...new Set(warnings)].slice(0, 4).map((text) => (
        <Notice key={text} kind="warning" text={text} />
      ))}
    </div>
  );
}

function StatusOverlay() {
  const isLoading = loadingResourceCount.value > 0 || isTissueLoading.value;
  const compared = comparedSegmentation.value;
  const hasChoice = (run.value?.segmentations.length ?? 0) > 1;
  const cellSet = cells.value.data;
  return (
    <>
      <div class="caption">
        <strong>{sample.value}</strong>
        {hasChoice && <span>{formatSegmentationName(segmentation.value)}</span>}
        {compared !== undefined && compared !== segmentation.value && (
          <span>Dotted white: {formatSegmentationName(compared)}</span>
        )}
      </div>
      <div class="loading" role="status" aria-busy={isLoading || !isTissueDrawn.value} hidden={!isLoading}>
        Loading…
      </div>
      {cellSet && !cellSet.bounds && (
        <p class="placeholder">
          This table has no centroids, so its cells cannot be placed. Its gates can still be edited.
        </p>
      )}
      {cellSet?.bounds && cellSet.count === 0 && <p class="placeholder">This sample has no cells.</p>}
    </>
  );
}

export function TissueView() {
  const surface = useRef<HTMLDivElement>(null);
  const zoomBy = useRef<(factor: number) => void>(() => {});
  useEffect(() => {
    const element = surface.current as HTMLDivElement;
    const [imageCanvas, cellCanvas] = element.querySelectorAll("canvas");
    zoomBy.current = bindTissueGestures(element, new TissueRenderer(imageCanvas, cellCanvas));
  }, []);
  const cursor = drawingTool.value || activeTeachMode.value === "Label cells" ? "crosshair" : "grab";
  return (
    <main class="tissue">
      <div class="surface" ref={surface} style={{ cursor }} role="img" aria-label="Tissue">
        <canvas class="image" />
        <canvas class="cells" />
        <ShapeOverlay />
      </div>
      <StatusOverlay />
      <ScaleBar />
      <div class="zoom-buttons">
        <button type="button" aria-label="Zoom in" onClick={() => zoomBy.current(2)}>
          +
        </button>
        <button type="button" aria-label="Zoom out" onClick={() => zoomBy.current(0.5)}>
          −
        </button>
        <button type="button" title="Show the whole sample (0)" onClick={showWholeSample}>
          Fit
        </button>
      </div>
      <CellCard />
      <Notices />
    </main>
  );
}
