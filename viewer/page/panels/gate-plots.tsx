import { pointer } from "d3-selection";
import { useEffect, useMemo, useRef } from "preact/hooks";
import { formatPercent } from "../../../engine/common/format.ts";
import { packColor } from "../colors.ts";
import type { IntensityScale } from "../distribution.ts";
import { formatValue, roundValue } from "../format.ts";
import { QUADRANT_COLORS } from "../state/coloring.ts";
import { type Brush, brush, editThreshold } from "../state/gate.ts";

const PLOT = { left: 36, width: 280, histogramHeight: 104, scatterHeight: 190, top: 8, axisHeight: 20 };
const BIN_COUNT = 70;
const KEYBOARD_STEP = 0.01;

interface AxisData {
  readonly marker: string;
  readonly values: Float64Array;
  readonly scale: IntensityScale;
  /** The threshold, or NaN if there is none. */
  readonly threshold: number;
  /** The selected cell's value, or NaN if no cell is selected. */
  readonly selectedValue: number;
}

const clampFraction = (fraction: number) => Math.max(0, Math.min(1, fraction));
const toPlotX = (scale: IntensityScale, value: number) =>
  PLOT.left + PLOT.width * clampFraction(scale.toFraction(value));
const toPlotY = (scale: IntensityScale, value: number) =>
  PLOT.top + PLOT.scatterHeight * (1 - clampFraction(scale.toFraction(value)));
const toBin = (scale: IntensityScale, value: number, binCount: number) =>
  Math.min(binCount - 1, Math.floor(binCount * clampFraction(scale.toFraction(value))));

/** Returns a pointer-down handler that calls `onMove` with the pointer's position in the element until it is released. */
function createDragHandler(startGesture: (start: [number, number]) => (position: [number, number]) => void) {
  return (event: PointerEvent) => {
    const element = event.currentTarget as HTMLElement;
    const onMove = startGesture(pointer(event, element));
    const abortController = new AbortController();
    element.setPointerCapture(event.pointerId);
    element.addEventListener("pointermove", (move) => onMove(pointer(move, element)), abortController);
    element.addEventListener("lostpointercapture", () => abortController.abort(), abortController);
    onMove(pointer(event, element));
  };
}

function HorizontalAxis({ scale, y }: { scale: IntensityScale; y: number }) {
  return (
    <g class="axis">
      <path
        d={`M${PLOT.left},${y}h${PLOT.width}${scale.ticks.map((tick) => `M${toPlotX(scale, tick)},${y}v4`).join("")}`}
      />
      {scale.ticks.map((tick) => (
        <text key={tick} x={toPlotX(scale, tick)} y={y + 15} text-anchor="middle">
          {formatValue(tick)}
        </text>
      ))}
    </g>
  );
}

/** Returns the outline of a histogram whose heights are the square roots of the counts, so that a small peak is visible. */
function layOutHistogram(values: Float64Array, scale: IntensityScale): { path: string; truncatedFraction: number } {
  const counts = new Uint32Array(BIN_COUNT);
  for (const value of values) if (!Number.isNaN(value)) counts[toBin(scale, value, BIN_COUNT)]++;
  // The first bin is truncated, because it often has a pile of exact zeros that would flatten the other bins.
  const maxCount = Math.max(1, ...counts.subarray(1));
  const bottom = PLOT.top + PLOT.histogramHeight;
  const steps = Array.from(
    counts,
    (count) => `V${bottom - PLOT.histogramHeight * Math.sqrt(Math.min(1, count / maxCount))}h${PLOT.width / BIN_COUNT}`,
  );
  return {
    path: `M${PLOT.left},${bottom}${steps.join("")}V${bottom}Z`,
    truncatedFraction: counts[0] > 2 * maxCount ? counts[0] / counts.reduce((sum, count) => sum + count) : 0,
  };
}

/** A histogram whose threshold can be dragged, or moved with the arrow keys. `runThreshold` is drawn as a dashed line. */
export function Histogram({ axis, runThreshold }: { axis: AxisData; runThreshold: number }) {
  const { marker, values, scale, threshold, selectedValue } = axis;
  const { path, truncatedFraction } = useMemo(() => layOutHistogram(values, scale), [values, scale]);
  const bottom = PLOT.top + PLOT.histogramHeight;
  const thresholdX = Number.isNaN(threshold) ? PLOT.left + PLOT.width : toPlotX(scale, threshold);
  const moveThreshold = (fraction: number, gesture?: object) =>
    editThreshold(roundValue(scale.toValue(clampFraction(fraction))), gesture);
  const handleKeyDown = ({ key }: KeyboardEvent) => {
    const direction = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
    if (direction !== 0) moveThreshold((thresholdX - PLOT.left) / PLOT.width + direction * KEYBOARD_STEP);
  };
  return (
    <div
      class="plot histogram"
      role="slider"
      tabIndex={0}
      aria-label={`${marker} histogram`}
      aria-valuenow={threshold}
      onKeyDown={handleKeyDown}
      onPointerDown={createDragHandler(
        (start) =>
          ([x]) =>
            moveThreshold((x - PLOT.left) / PLOT.width, start),
      )}
    >
      <svg viewBox={`0 0 ${PLOT.left + PLOT.width + 12} ${bottom + PLOT.axisHeight}`} aria-hidden="true">
        <clipPath id="positive-range">
          <rect x={thresholdX} width={PLOT.width} height={bottom} />
        </clipPath>
        <path class="negative" d={path} />
        <path class="positive" d={path} clip-path="url(#positive-range)" />
        <HorizontalAxis scale={scale} y={bottom} />
        {truncatedFraction > 0 && (
          <text x={PLOT.left - 4} y={PLOT.top - 1}>
            ↑ {formatPercent(truncatedFraction)} of cells
          </text>
        )}
        <text class="axis-title" transform={`translate(24,${PLOT.top + PLOT.histogramHeight / 2}) rotate(-90)`}>
          cells (square root)
        </text>
        {Number.isFinite(runThreshold) && (
          <path class="run-threshold" d={`M${toPlotX(scale, runThreshold)},${PLOT.top}V${bottom}`} />
        )}
        {Number.isFinite(selectedValue) && (
          <circle class="selected" cx={toPlotX(scale, selectedValue)} cy={bottom} r="4" />
        )}
        {Number.isFinite(threshold) && (
          <path class="threshold" d={`M${thresholdX},${bottom}V${PLOT.top + 4}l-5,-10h10l-5,10`} />
        )}
      </svg>
    </div>
  );
}

/** Draws the density of the cells, in the color of each pixel's quadrant. */
function DensityCanvas({ x, y }: { x: AxisData; y: AxisData }) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [width, height] = [PLOT.width / 2, PLOT.scatterHeight / 2];
  const opacities = useMemo(() => {
    const counts = new Float32Array(width * height);
    for (const [row, value] of x.values.entries())
      if (!Number.isNaN(value + y.values[row]))
        counts[(height - 1 - toBin(y.scale, y.values[row], height)) * width + toBin(x.scale, value, width)]++;
    const maxLogCount = Math.log(counts.reduce((max, count) => Math.max(max, count), 2));
    return counts.map((count) => (count === 0 ? 0 : Math.round(255 * (0.55 + (0.45 * Math.log(count)) / maxLogCount))));
  }, [x.values, x.scale, y.values, y.scale]);
  useEffect(() => {
    const colors = QUADRANT_COLORS.map((color) => packColor(color, 0));
    const [column, row] = [width * x.scale.toFraction(x.threshold), height * (1 - y.scale.toFraction(y.threshold))];
    const pixels = new Uint32Array(opacities.length).map(
      (_, pixel) =>
        (opacities[pixel] << 24) |
        colors[Number((pixel % width) + 0.5 > column) + 2 * Number(Math.floor(pixel / width) + 0.5 < row)],
    );
    canvas.current?.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), width), 0, 0);
  }, [opacities, x.threshold, y.threshold]);
  return <canvas ref={canvas} width={width} height={height} />;
}

/** A two-marker plot. Dragging selects a rectangle, whose cells are highlighted on the tissue, and a click clears it. */
export function ScatterPlot({ x, y }: { x: AxisData; y: AxisData }) {
  const bottom = PLOT.top + PLOT.scatterHeight;
  const selectRectangle = (start: readonly number[], end: readonly number[]) => {
    // An edge that is dragged beyond the plot includes the outliers that are drawn on that edge.
    const toBound = (scale: IntensityScale, fraction: number) =>
      fraction > 0 && fraction < 1 ? scale.toValue(fraction) : Math.sign(fraction - 0.5) * Number.MAX_VALUE;
    const [xBounds, yBounds] = [
      [start, end].map(([pixel]) => toBound(x.scale, (pixel - PLOT.left) / PLOT.width)),
      [start, end].map(([, pixel]) => toBound(y.scale, (bottom - pixel) / PLOT.scatterHeight)),
    ];
    const bounds: Brush = [Math.min(...xBounds), Math.max(...xBounds), Math.min(...yBounds), Math.max(...yBounds)];
    brush.value = Math.hypot(end[0] - start[0], end[1] - start[1]) > 4 ? bounds : undefined;
  };
  const selection = brush.value;
  return (
    <svg
      class="plot scatter"
      viewBox={`0 0 ${PLOT.left + PLOT.width + 12} ${bottom + PLOT.axisHeight + 12}`}
      role="img"
      aria-label={`${y.marker} against ${x.marker}`}
      onPointerDown={createDragHandler((start) => (end) => selectRectangle(start, end))}
    >
      <foreignObject x={PLOT.left} y={PLOT.top} width={PLOT.width} height={PLOT.scatterHeight}>
        <DensityCanvas x={x} y={y} />
      </foreignObject>
      <HorizontalAxis scale={x.scale} y={bottom} />
      <text class="axis-title" x={PLOT.left + PLOT.width / 2} y={bottom + 29}>
        {x.marker}
      </text>
      <g class="axis">
        <path
          d={`M${PLOT.left},${PLOT.top}V${bottom}${y.scale.ticks.map((tick) => `M${PLOT.left},${toPlotY(y.scale, tick)}h-4`).join("")}`}
        />
        {y.scale.ticks.map((tick) => (
          <text key={tick} x={PLOT.left - 6} y={toPlotY(y.scale, tick) + 3} text-anchor="end">
            {formatValue(tick)}
          </text>
        ))}
      </g>
      {Number.isFinite(x.threshold) && (
        <path class="threshold" d={`M${toPlotX(x.scale, x.threshold)},${PLOT.top}V${bottom}`} />
      )}
      {Number.isFinite(y.threshold) && (
        <path class="run-threshold" d={`M${PLOT.left},${toPlotY(y.scale, y.threshold)}h${PLOT.width}`} />
      )}
      {selection && (
        <path
          class="brush"
          d={`M${toPlotX(x.scale, selection[0])},${toPlotY(y.scale, selection[2])}H${toPlotX(x.scale, selection[1])}V${toPlotY(y.scale, selection[3])}H${toPlotX(x.scale, selection[0])}Z`}
        />
      )}
      {Number.isFinite(x.selectedValue + y.selectedValue) && (
        <circle class="selected" cx={toPlotX(x.scale, x.selectedValue)} cy={toPlotY(y.scale, y.selectedValue)} r="4" />
      )}
    </svg>
  );
}
