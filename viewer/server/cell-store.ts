import { InputError } from "../../engine/common/errors.ts";
import { getLabelColumn } from "../../modules/data/label-column.ts";
import type { Mask } from "../../modules/data/mask.ts";
import { computeCellGeometry } from "../../modules/data/mask-geometry.ts";
import { hasCompatibleLabels } from "../../modules/data/origin.ts";
import {
  asText,
  type Column,
  columnNamed,
  fieldAt,
  numberColumn,
  numbersNamed,
  type Table,
  type TextColumn,
  takeRows,
} from "../../modules/data/table.ts";
import { stackTables } from "../../modules/data/table-stack.ts";
import { fillIndices } from "../../modules/numerics/gather.ts";
import { computeSignedExpm1 } from "../../modules/phenotype/marker-values.ts";
import { COLUMN_NAMES } from "../shared/column-names.ts";
import { LruCache, measureArrayBytes } from "../shared/lru-cache.ts";
import { alignColumn, findCellRows, listSampleNames, listSampleRows, MISSING_ROW } from "./align-rows.ts";
import { findCellAt } from "./label-raster.ts";
import {
  createOutputSource,
  findInputSources,
  type GraphTask,
  ignoreMissingValue,
  MissingValueError,
  type RecordedRun,
} from "./recorded-run.ts";
import {
  type CellResult,
  findTypeResult,
  getForSample,
  listCellResults,
  listSegmentations,
  type Segmentation,
} from "./segmentations.ts";

const MAX_CACHED_TABLE_BYTES = 300 << 20;
/** Approximate number of cells in the subsample that represents all samples in plots. */
const COHORT_SUBSAMPLE_SIZE = 200_000;
/** A text column with more levels than this holds identifiers rather than categories. */
const MAX_LEVELS = 1000;
const GEOMETRY_NAMES: readonly string[] = [COLUMN_NAMES.id, COLUMN_NAMES.x, COLUMN_NAMES.y];

/** The displayed names of the columns of `cell-stability`. An empty name hides a column that repeats a label. */
const STABILITY_COLUMN_NAMES = new Map(
  ["Type", "Cluster"].flatMap((kind) =>
    Object.entries({
      "": "",
      _kept: `${kind} stability`,
      _kept_reseeded: `${kind} stability under reseeding`,
      _becomes: `Alternative ${kind.toLowerCase()}`,
      _missing: kind === "Type" ? "Missing from replicates" : "",
    }).map(([suffix, name]) => [kind.toLowerCase() + suffix, name]),
  ),
);

/** The cells of one sample. For a mask, the rows are in the order of `Mask.labels`. */
export interface SampleCells extends Table {
  /** The messages for the results that could not be loaded. */
  readonly warnings: readonly string[];
}

function buildMaskTable(mask: Mask): Table {
  const { centerX, centerY, area } = computeCellGeometry(mask);
  const columns = [
    numberColumn(COLUMN_NAMES.id, mask.labels, "key"),
    numberColumn(COLUMN_NAMES.x, centerX, "geometry"),
    numberColumn(COLUMN_NAMES.y, centerY, "geometry"),
    numberColumn("area", area, "geometry"),
  ];
  return { rows: mask.labels.length, columns, origins: [mask.origin] };
}

function listResultColumns(table: Table, result: CellResult, isTypeResult: boolean): Column[] {
  const isStability = result.tasks.values().some(({ module }) => module === "cell-stability");
  const getDisplayName = (name: string) => {
    if (name === "label")
      return isTypeResult ? COLUMN_NAMES.type : result.title.replace(/^stability\/cluster/, "Cluster");
    if (name === "cluster_mixed") return "In a mixed cluster";
    if (name === "probability" && isTypeResult) return "Type probability";
    return (isStability ? STABILITY_COLUMN_NAMES.get(name) : undefined) ?? `${result.title}: ${name}`;
  };
  return table.columns
    .filter(({ role }) => role === "value")
    .map((column) => ({ ...(column.name === "label" ? asText(column) : column), name: getDisplayName(column.name) }))
    .filter(({ name }) => name !== "");
}

/** Loads a run's per-cell values, and joins them into one table for each segmentation and sample. */
export class CellStore {
  readonly segmentations: readonly Segmentation[];
  private readonly resultsBySegmentation = new Map<Segmentation, CellResult[]>();
  private readonly tables = new LruCache<SampleCells>(MAX_CACHED_TABLE_BYTES, measureArrayBytes);
  private readonly viewedSegmentations = new Set<Segmentation>();
  private sampleNames?: string[];
  private readonly run: RecordedRun;

  constructor(run: RecordedRun) {
    this.run = run;
    this.segmentations = listSegmentations(run);
  }

  /** Returns the values of the sample axis or, if the cells come from one table, of its `sample` column. */
  async listSamples(): Promise<string[]> {
    if (this.sampleNames) return this.sampleNames;
    const [reference] = this.segmentations;
    const sources = reference?.masks.size === 0 ? reference.measurements.get(undefined) : undefined;
    const table = sources && (await this.run.loadTable(sources).catch(ignoreMissingValue));
    const names = (table && listSampleNames(table)) ?? this.run.sampleAxis?.values.map(String);
    this.sampleNames = names ?? [this.run.location.record.pipeline.name];
    return this.sampleNames;
  }

  /** Returns the tasks behind the reference and behind each other segmentation whose cells have been requested. */
  listViewedTasks(): GraphTask[] {
    return [...new Set([...this.segmentations.slice(0, 1), ...this.viewedSegmentations])].flatMap(
      ({ masks, measurements, analyses }) => [
        ...[...masks.values(), ...[...measurements.values()].flat()].flatMap(
          (source) => this.run.getProducer(source) ?? [],
        ),
        ...analyses,
      ],
    );
  }

  findTypeResult(segmentation: Segmentation): CellResult | undefined {
    return findTypeResult(this.listResults(segmentation));
  }

  hasSample({ masks, measurements }: Segmentation, sample: string): boolean {
    return (getForSample(masks, sample) ?? getForSample(measurements, sample)) !== undefined;
  }

  async loadMask(segmentation: Segmentation, sample: string): Promise<Mask | undefined> {
    const source = getForSample(segmentation.masks, sample);
    return source && this.run.loadValue<Mask>(source);
  }

  loadCells(segmentation: Segmentation, sample: string): Promise<SampleCells> {
    this.viewedSegmentations.add(segmentation);
    const key = JSON.stringify([this.segmentations.indexOf(segmentation), sample]);
    return this.tables.getOrLoad(key, () => this.joinCells(segmentation, sample));
  }

  /** Returns every nth cell of every sample. The stride is the same in all samples, so the subsample is unbiased. */
  loadCohortSubsample(segmentation: Segmentation): Promise<SampleCells> {
    return this.tables.getOrLoad(String(this.segmentations.indexOf(segmentation)), async () => {
      const samples = (await this.listSamples()).filter((sample) => this.hasSample(segmentation, sample));
      let stride = 0;
      const loadSubsample = async (sample: string) => {
        const cells = await this.loadCells(segmentation, sample);
        stride ||= Math.ceil((cells.rows * samples.length) / COHORT_SUBSAMPLE_SIZE);
        const rows = fillIndices(new Uint32Array(Math.ceil(cells.rows / (stride || 1)))).map((index) => index * stride);
        // Samples may have different markers, which `stackTables` accepts only for columns with the role `value`.
        const columns = takeRows(cells, rows).columns.map((column): Column => ({ ...column, role: "value" }));
        return { rows: rows.length, columns };
      };
      const parts = samples.map((sample) => ({ at: [], load: () => loadSubsample(sample) }));
      return { ...(await stackTables(parts)), warnings: [] };
    });
  }

  /**
   * Returns the row of each of `cells` in `table`, which describes the segmentation `other`. Cells are matched by label
   * if the masks have the same origin, and otherwise by the pixel at their centroid.
   */
  async matchRows(cells: Table, sample: string, other: Segmentation, table: Table): Promise<Int32Array> {
    const isSameOrigin = !cells.origins || (table.origins && hasCompatibleLabels(cells.origins, table.origins));
    const mask = isSameOrigin ? undefined : await this.loadMask(other, sample);
    if (!mask) return findCellRows(table, sample, columnNamed(cells, COLUMN_NAMES.id));
    const [x, y] = [numbersNamed(cells, COLUMN_NAMES.x), numbersNamed(cells, COLUMN_NAMES.y)];
    const labels = x.map(
      (_, row) => mask.labels[findCellAt(mask, Math.round(x[row]), Math.round(y[row]))] ?? Number.NaN,
    );
    return findCellRows(table, sample, numberColumn(COLUMN_NAMES.id, labels));
  }

  /** Returns the type of each of `cells` in the segmentation `other`, or undefined if `other` has no types. */
  async matchTypes(cells: Table, sample: string, other: Segmentation): Promise<TextColumn | undefined> {
    const result = this.findTypeResult(other);
    const task = result && getForSample(result.tasks, sample);
    if (!task) return undefined;
    const labels = await this.run.loadValue<Table>(createOutputSource(task, "labels"));
    return alignColumn(getLabelColumn(labels), await this.matchRows(cells, sample, other, labels));
  }

  private listResults(segmentation: Segmentation): CellResult[] {
    return this.resultsBySegmentation.getOrInsertComputed(segmentation, () => listCellResults(this.run, segmentation));
  }

  private async loadBaseTable(segmentation: Segmentation, sample: string): Promise<Table> {
    const mask = await this.loadMask(segmentation, sample);
    if (mask) return buildMaskTable(mask);
    const sources = getForSample(segmentation.measurements, sample);
    if (!sources) throw new InputError(`"${segmentation.family}" has no mask for sample "${sample}".`);
    const table = await this.run.loadTable(sources);
    const columns = table.columns.filter(({ name }) => GEOMETRY_NAMES.includes(name));
    return takeRows({ ...table, columns }, listSampleRows(table, sample));
  }

  private async joinCells(segmentation: Segmentation, sample: string): Promise<SampleCells> {
    const base = await this.loadBaseTable(segmentation, sample);
    const ids = columnNamed(base, COLUMN_NAMES.id);
    const columns = new Map(base.columns.map((column) => [column.name, column]));
    const warnings: string[] = [];
    const recordWarning = (error: unknown) => {
      if (!(error instanceof MissingValueError)) throw error;
      warnings.push(error.message);
    };
    const addColumns = (table: Table, addedColumns: readonly Column[]) => {
      const rows = findCellRows(table, sample, ids);
      if (rows.every((row) => row === MISSING_ROW)) return;
      for (const column of addedColumns) {
        const isIdentifier = "levels" in column && column.levels.length > MAX_LEVELS;
        if (!isIdentifier && column.role !== "key")
          columns.getOrInsertComputed(column.name, () => alignColumn(column, rows));
      }
    };

    const typeResult = this.findTypeResult(segmentation);
    for (const result of new Set([typeResult, ...this.listResults(segmentation)])) {
      const task = result && getForSample(result.tasks, sample);
      const table =
        task && (await this.run.loadValue<Table>(createOutputSource(task, result.port)).catch(recordWarning));
      if (table) addColumns(table, listResultColumns(table, result, result === typeResult));
    }
    const sources = getForSample(segmentation.measurements, sample);
    const measurements = sources && (await this.run.loadTable(sources).catch(recordWarning));
    if (measurements) addColumns(measurements, measurements.columns);
    await this.substituteGatedValues(segmentation, sample, columns);
    const typeChanges = await this.compareWithReference(segmentation, sample, base, columns.get(COLUMN_NAMES.type));
    return { ...base, columns: [...columns.values(), ...typeChanges], warnings };
  }

  /**
   * Replaces the measured intensities in `columns` with those that the gates were applied to, in the gates file's units.
   * They differ if a step between the two corrects them.
   */
  private async substituteGatedValues(
    segmentation: Segmentation,
    sample: string,
    columns: Map<string, Column>,
  ): Promise<void> {
    const result = this.findTypeResult(segmentation);
    const task = result && getForSample(result.tasks, sample);
    if (!task || findInputSources(task, "gates").length === 0) return;
    const table = await this.run
      .loadTable(task.inputs.cells ?? findInputSources(task, "table"))
      .catch(ignoreMissingValue);
    if (!table) return;
    const rows = findCellRows(table, sample, columns.get(COLUMN_NAMES.id) as Column);
    for (const column of table.columns) {
      if (!("values" in column) || (column.role !== "marker" && column.role !== "nuclear")) continue;
      const measured = columns.get(column.name);
      const values =
        measured && "values" in measured ? measured.values : new Float64Array(rows.length).fill(Number.NaN);
      const isLogScale = table.transform === "log1p" && column.role === "marker";
      for (let index = 0; index < rows.length; index++) {
        if (rows[index] === MISSING_ROW) continue;
        values[index] = isLogScale ? computeSignedExpm1(column.values[rows[index]]) : column.values[rows[index]];
      }
      columns.set(column.name, { ...column, values });
    }
  }

  /** Returns a column that states whether each cell has the type that it has in the reference, if that is known. */
  private async compareWithReference(
    segmentation: Segmentation,
    sample: string,
    cells: Table,
    types?: Column,
  ): Promise<Column[]> {
    const [reference] = this.segmentations;
    if (segmentation === reference || !types) return [];
    const referenceTypes = await this.matchTypes(cells, sample, reference).catch(ignoreMissingValue);
    if (!referenceTypes) return [];
    const codes = new Uint32Array(cells.rows).map((_, row) => {
      const [type, referenceType] = [fieldAt(types, row), fieldAt(referenceTypes, row)];
      if (type === "") return 3;
      return referenceType === "" ? 2 : Number(type !== referenceType);
    });
    return [
      { name: COLUMN_NAMES.typeChange, role: "value", levels: ["Same type", "Changed type", "New cell", ""], codes },
    ];
  }
}
