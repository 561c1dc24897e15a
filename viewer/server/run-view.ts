import type { Catalog } from "../../engine/catalog/catalog.ts";
import { formatPath } from "../../engine/common/diagnostics.ts";
import { InputError } from "../../engine/common/errors.ts";
import type { Window } from "../../modules/data/image.ts";
import { type Column, type ColumnRole, type Field, fieldAt, type Table, takeRows } from "../../modules/data/table.ts";
import { COLUMN_NAMES } from "../shared/column-names.ts";
import { findColumn } from "./align-rows.ts";
import { CellStore, type SampleCells } from "./cell-store.ts";
import { ClaimStore } from "./claim-store.ts";
import { applyOverrides, type RecordedOptions } from "./command-line.ts";
import { ExamplesEditor } from "./edits/examples-editor.ts";
import { GatesEditor } from "./edits/gates-editor.ts";
import { catchInputError, ProjectFiles } from "./edits/project-files.ts";
import { RegionsEditor } from "./edits/regions-editor.ts";
import { TrainingEditor } from "./edits/training-editor.ts";
import type { LocatedRun } from "./find-run.ts";
import { ImageStore, type PixelReader } from "./image-store.ts";
import { findInputSources, type GraphTask, ignoreMissingValue, RecordedRun } from "./recorded-run.ts";
import { formatCoordinates, type Segmentation } from "./segmentations.ts";

export interface ColumnInfo {
  readonly name: string;
  readonly role: ColumnRole;
  /** The categories of a text column. Its values are indices into this list. */
  readonly levels?: readonly string[];
}

export interface CellsInfo {
  readonly count: number;
  readonly columns: readonly ColumnInfo[];
  /** The rectangle that contains the cells. It is undefined for a table without centroids. */
  readonly bounds?: Window;
  readonly hasMask: boolean;
  /** The unit of the centroids, if it is not pixels. */
  readonly unit?: Column["unit"];
  readonly warnings: readonly string[];
}

function computeCentroidBounds(cells: Table): Window | undefined {
  const [xRange, yRange] = [COLUMN_NAMES.x, COLUMN_NAMES.y].map((name) => {
    const column = findColumn(cells, name);
    const values = column && "values" in column ? column.values.filter(Number.isFinite) : new Float64Array();
    if (values.length === 0) return undefined;
    const start = values.reduce((min, value) => Math.min(min, value));
    return { start, length: values.reduce((max, value) => Math.max(max, value)) - start || 1 };
  });
  return xRange && yRange && { x: xRange.start, y: yRange.start, width: xRange.length, height: yRange.length };
}

/** Everything that the page can read or edit of one run. */
export class RunView {
  readonly run: RecordedRun;
  readonly cells: CellStore;
  readonly images: ImageStore;
  readonly claims: ClaimStore;
  readonly regionsEditor: RegionsEditor;
  readonly trainingEditor: TrainingEditor;
  private readonly gatesEditor?: GatesEditor;
  private readonly examplesEditor?: ExamplesEditor;

  constructor(location: LocatedRun, catalog: Catalog, readPixels: PixelReader) {
    this.run = new RecordedRun(location, catalog.storageDigest);
    this.cells = new CellStore(this.run);
    this.images = new ImageStore(this.run, readPixels);
    this.claims = new ClaimStore(this.run, this.cells);
    const files = new ProjectFiles(this.run, catalog);
    this.regionsEditor = new RegionsEditor(files);
    this.trainingEditor = new TrainingEditor(files);
    const typeTask = this.cells.segmentations.length > 0 ? this.findTypeTask(0) : undefined;
    const [gatesSource] = typeTask ? findInputSources(typeTask, "gates") : [];
    if (gatesSource) this.gatesEditor = new GatesEditor(files, gatesSource);
    if (typeTask?.inputTypes.examples) this.examplesEditor = new ExamplesEditor(files, typeTask.inputs.examples);
  }

  getSegmentation(index: number): Segmentation {
    const segmentation = this.cells.segmentations[index];
    if (segmentation) return segmentation;
    throw new InputError(
      index === 0 ? "This run has no masks and no table of cells." : `The run has no segmentation ${index}.`,
    );
  }

  /** Returns a task that assigned the cell types of a segmentation. */
  findTypeTask(segmentationIndex: number): GraphTask | undefined {
    return this.cells.findTypeResult(this.getSegmentation(segmentationIndex))?.tasks.values().next().value;
  }

  getGatesEditor(): GatesEditor {
    if (this.gatesEditor) return this.gatesEditor;
    throw new InputError("This run has no gating tree. To assign cell types, run it with --param gates=FILE.");
  }

  getExamplesEditor(): ExamplesEditor {
    if (this.examplesEditor) return this.examplesEditor;
    throw new InputError(
      "No step of this run learns from labeled cells. The module phenotype does, given a gating tree.",
    );
  }

  async describeRun() {
    const { record, outputDirectory, workingDirectory } = this.run.location;
    const sheetRows = (await this.claims.loadSampleRows().catch(ignoreMissingValue)) ?? [];
    const rowBySample = new Map(sheetRows.map((row) => [String(row.sample), row]));
    const pixelSizeParam = record.pipeline.params.pixel_size;
    return {
      id: record.id,
      pipeline: record.pipeline.name,
      resultsPath: formatPath(outputDirectory),
      workingDirectory,
      pixelSize: typeof pixelSizeParam === "number" ? pixelSizeParam : undefined,
      samples: (await this.cells.listSamples()).map((name) => ({
        name,
        group: String(rowBySample.get(name)?.group ?? ""),
      })),
      segmentations: this.cells.segmentations.map((segmentation) => ({
        family: segmentation.family,
        settings: formatCoordinates(segmentation.coordinates),
        hasTypes: this.cells.findTypeResult(segmentation) !== undefined,
      })),
    };
  }

  /** Returns the cells of `sample`, or a subsample of all samples if it is undefined. */
  loadCells(segmentationIndex: number, sample: string | undefined): Promise<SampleCells> {
    const segmentation = this.getSegmentation(segmentationIndex);
    return sample === undefined
      ? this.cells.loadCohortSubsample(segmentation)
      : this.cells.loadCells(segmentation, sample);
  }

  async describeCells(segmentationIndex: number, sample: string | undefined): Promise<CellsInfo> {
    const cells = await this.loadCells(segmentationIndex, sample);
    const mask =
      sample === undefined ? undefined : await this.cells.loadMask(this.getSegmentation(segmentationIndex), sample);
    return {
      count: cells.rows,
      columns: cells.columns.map((column) => ({
        name: column.name,
        role: column.role,
        levels: "levels" in column ? column.levels : undefined,
      })),
      bounds: mask ? { x: 0, y: 0, width: mask.width, height: mask.height } : computeCentroidBounds(cells),
      hasMask: mask !== undefined,
      unit: findColumn(cells, COLUMN_NAMES.x)?.unit,
      warnings: cells.warnings,
    };
  }

  /** Returns a table of the one cell at `row`. */
  async loadCell(segmentationIndex: number, sample: string, row: number): Promise<Table> {
    const cells = await this.loadCells(segmentationIndex, sample);
    if (row >= cells.rows)
      throw new InputError(`Sample "${sample}" has ${cells.rows} cells, and no cell at index ${row}.`);
    return takeRows(cells, [row]);
  }

  /** Returns the type of a cell in each segmentation that has types. It is "" where the cell is absent. */
  async traceCellType(
    segmentationIndex: number,
    sample: string,
    row: number,
  ): Promise<{ segmentation: number; type: Field }[]> {
    const cell = await this.loadCell(segmentationIndex, sample, row);
    const matches = [];
    for (const [index, segmentation] of this.cells.segmentations.entries()) {
      if (!this.cells.hasSample(segmentation, sample)) continue;
      const types = await this.cells.matchTypes(cell, sample, segmentation).catch(ignoreMissingValue);
      if (types) matches.push({ segmentation: index, type: fieldAt(types, 0) });
    }
    return matches;
  }

  /** Returns the run's options, changed so that a rerun reads the files that the viewer saved. */
  async getRerunOptions(): Promise<RecordedOptions> {
    const overrides = [];
    for (const editor of [this.gatesEditor, this.examplesEditor]) {
      const editorOverrides = await catchInputError(async () => (await editor?.listOverrides()) ?? []);
      if (Array.isArray(editorOverrides)) overrides.push(...editorOverrides);
    }
    return applyOverrides(this.run.location.record.options, overrides);
  }
}
