import type { Size } from "../../data/image.ts";
import { keepLargestComponents } from "../../data/largest-components.ts";
import type { Mask } from "../../data/mask.ts";
import { MaskBuilder, relabelRuns } from "../../data/mask-builder.ts";
import { OUTPUT, OUTPUT_CHANNEL_COUNT } from "../../data/network.ts";
import { median } from "../../numerics/statistics.ts";
import { fillRowGaps, labelByContainingCell } from "./clean-cells.ts";
import { findSinks, stepAlongFlow } from "./follow-flows.ts";
import { OUTPUT_SCALES, type Prediction } from "./predictor.ts";

/** Rows this close to the end of a band are traced with the next band, since their flows may lead into it. */
const TRACE_MARGIN = 96;
/** The smallest area of a cell, in pixels of the resized image. */
const MIN_CELL_AREA = 25;
/**
 * The smallest mean length of a cell's flow, relative to the median over all cells, and the range of that threshold.
 * It is relative because hazy images and inconsistent training masks shorten all flows.
 */
const [MIN_RELATIVE_FLOW_LENGTH, FLOW_LENGTH_RANGE] = [0.77, [0.35, 0.6]] as const;
/** The widest hole that is filled, in pixels of the resized image. A spurious sink inside a cell leaves one. */
const MAX_HOLE_WIDTH = 6;

/** Whole cells and their nuclei. A nucleus has the label of its cell. */
export interface Segmentation {
  readonly cells: Mask;
  readonly nuclei: Mask;
}

/** Converts consecutive full-width bands of network outputs to masks at the image's own resolution. */
export class CellTracer {
  private readonly imageSize: Size;
  private readonly workingSize: Size;
  private readonly cellBuilder: MaskBuilder;
  private readonly nucleusBuilder: MaskBuilder;
  /** The provisional label of each sink, by the index of its first pixel in the resized image. */
  private readonly labelsBySink = new Map<number, number>();
  /** By provisional label: the pixel count, and the sum of the flow's length, which is 1 where it is certain. */
  private readonly areas: number[] = [0];
  private readonly flowSums: number[] = [0];
  private retainedRows = new Int8Array();
  private nextRow = 0;

  constructor(imageSize: Size, workingSize: Size) {
    this.imageSize = imageSize;
    this.workingSize = workingSize;
    this.cellBuilder = new MaskBuilder(imageSize.width);
    this.nucleusBuilder = new MaskBuilder(imageSize.width);
  }

  /** Adds the band below those that were added before. */
  addBand(band: Prediction): void {
    const { imageSize, workingSize, retainedRows } = this;
    const rowLength = OUTPUT_CHANNEL_COUNT * band.width;
    const values = new Int8Array(retainedRows.length + band.values.length);
    values.set(retainedRows);
    values.set(band.values, retainedRows.length);
    const [height, bottom] = [values.length / rowLength, band.y + band.height];
    const prediction = { ...band, y: bottom - height, height, values };
    const sinks = findSinks(prediction);
    const limit = bottom === workingSize.height ? bottom : bottom - TRACE_MARGIN;
    const [cells, nuclei] = [new Uint32Array(imageSize.width), new Uint32Array(imageSize.width)];
    for (; this.nextRow < imageSize.height; this.nextRow++) {
      const y = ((this.nextRow + 0.5) * workingSize.height) / imageSize.height - 0.5;
      if (y >= limit) break;
      this.traceRow(
        prediction,
        sinks,
        Math.min(Math.max(y - prediction.y, 0), height - 1),
        cells.fill(0),
        nuclei.fill(0),
      );
      this.cellBuilder.addRows(cells);
      this.nucleusBuilder.addRows(nuclei);
    }
    this.retainedRows = values.slice(-2 * TRACE_MARGIN * rowLength);
  }

  /** Labels one row of the image, which lies at the fractional row `y` of `prediction`, by bilinear interpolation. */
  private traceRow(
    prediction: Prediction,
    sinks: Int32Array,
    y: number,
    cells: Uint32Array,
    nuclei: Uint32Array,
  ): void {
    const { values, width, height } = prediction;
    const rowLength = OUTPUT_CHANNEL_COUNT * width;
    const upperRow = Math.min(Math.floor(y), height - 2);
    const row = new Float32Array(rowLength);
    for (let index = 0, upper = upperRow * rowLength; index < rowLength; index++, upper++)
      row[index] = values[upper] + (y - upperRow) * (values[upper + rowLength] - values[upper]);
    let [previousSink, label] = [-1, 0];
    for (let column = 0; column < cells.length; column++) {
      const x = Math.min(Math.max(((column + 0.5) * width) / cells.length - 0.5, 0), width - 1);
      if (interpolateRow(row, x, OUTPUT.cellLogit) <= 0) continue;
      const flowX = interpolateRow(row, x, OUTPUT.flowX);
      const flowY = interpolateRow(row, x, OUTPUT.flowY);
      const sink = sinks[stepAlongFlow(prediction, x, y, flowX, flowY)];
      if (sink < 0) continue;
      if (sink !== previousSink) label = this.getLabel(prediction.y * width + sink);
      previousSink = sink;
      cells[column] = label;
      if (interpolateRow(row, x, OUTPUT.nucleusLogit) > 0) nuclei[column] = label;
      this.areas[label]++;
      this.flowSums[label] += Math.sqrt(flowX * flowX + flowY * flowY) / OUTPUT_SCALES[OUTPUT.flowX];
    }
  }

  private getLabel(sink: number): number {
    return this.labelsBySink.getOrInsertComputed(sink, () => {
      this.flowSums.push(0);
      return this.areas.push(0) - 1;
    });
  }

  /** Drops the cells that are tiny or whose flows are uncertain, and numbers the others from 1 in raster order. */
  finish(): Segmentation {
    const { imageSize, workingSize } = this;
    const minArea = (MIN_CELL_AREA * imageSize.width * imageSize.height) / (workingSize.width * workingSize.height);
    const flowLengths = this.areas.flatMap((area, label) => (area >= minArea ? this.flowSums[label] / area : []));
    const minFlowLength = Math.min(
      Math.max(MIN_RELATIVE_FLOW_LENGTH * median(flowLengths), FLOW_LENGTH_RANGE[0]),
      FLOW_LENGTH_RANGE[1],
    );
    const dropUncertainCells = (traced: Mask) => {
      const labels = traced.labels.map((label) =>
        this.flowSums[label] >= minFlowLength * this.areas[label] ? label : 0,
      );
      return relabelRuns(traced, (run) => labels[traced.runCell[run]], "");
    };
    const kept = keepLargestComponents(dropUncertainCells(this.cellBuilder.finish("")), minArea).mask;
    const cells = fillRowGaps(kept, (MAX_HOLE_WIDTH * imageSize.width) / workingSize.width);
    return { cells, nuclei: labelByContainingCell(this.nucleusBuilder.finish(""), cells) };
  }
}

function interpolateRow(row: Float32Array, x: number, channel: number): number {
  const left = Math.min(x | 0, row.length / OUTPUT_CHANNEL_COUNT - 2);
  const index = OUTPUT_CHANNEL_COUNT * left + channel;
  return row[index] + (x - left) * (row[index + OUTPUT_CHANNEL_COUNT] - row[index]);
}
