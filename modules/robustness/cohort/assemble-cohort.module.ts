import { formatCount, formatTruncatedList } from "../../../engine/common/format.ts";
import { defineModule, InputError, many, optional, suggest, Type } from "../../../engine/module/index.ts";
import type { Gates } from "../../data/gates.ts";
import { pixelSizeParam } from "../../data/pixel-scale.ts";
import {
  asText,
  type Column,
  columnNamed,
  type Field,
  type Table,
  tableFromRecords,
  tableRecords,
  textColumn,
} from "../../data/table.ts";
import { chooseMarkers, createNamesParam } from "../../features/choose-markers.ts";
import { invertMarkerTransform } from "../../features/transform.ts";
import { gates } from "../../ports/gates.type.ts";
import { regions } from "../../ports/regions.type.ts";
import { table } from "../../ports/table.type.ts";
import { sketchTable } from "../../ports/table-sketch.ts";
import { standardizeCentroids } from "./centroids.ts";
import { getPartSample, joinCellTables } from "./join-tables.ts";
import { hasImage } from "./sample-record.ts";
import {
  applySampleExtent,
  dropUnmeasuredCells,
  sortCells,
  subtractExcludedArea,
  validateCells,
} from "./table-cohort.ts";
import { formatSampleNames, splitIntoSamples, type TableSample } from "./table-samples.ts";

const MAX_LISTED_LABELS = 20;

type SheetRecord = Record<string, Field>;

interface CohortSources {
  readonly hasTable: boolean;
  readonly isSegmented: boolean;
  readonly labels?: string;
}

/** Throws an InputError unless every sample has a source of cells, and `labels` can refer to those cells. */
function validateSources(sheet: readonly SheetRecord[], { hasTable, isSegmented, labels }: CohortSources): void {
  const namesWithoutImage = sheet.flatMap((record) => (hasImage(record) ? [] : String(record.sample)));
  if (namesWithoutImage.length > 0 && namesWithoutImage.length < sheet.length)
    throw new InputError(
      `The sample sheet's "image" column is blank for ${formatSampleNames(namesWithoutImage)}. Specify an image for all samples or for none.`,
    );
  if (namesWithoutImage.length > 0 && !hasTable)
    throw new InputError(
      'The sample sheet has no "image" or "table" column. Add one, or pass a table of all cells with --param table=FILE.',
    );
  if (labels !== undefined && !hasTable)
    throw new InputError(
      `"labels" names the column "${labels}", but there is no cell table. Pass one with --param table=FILE.`,
    );
  if (labels !== undefined && isSegmented) {
    throw new InputError(
      'Existing labels refer to the cells of the masks that they were made on. List those masks in the sample sheet\'s "mask" column, or remove its "image" column to use only the table.',
    );
  }
}

/** Returns `records` with the values of the column `name` as their groups. */
function selectGroups(records: readonly SheetRecord[], name: string | undefined): readonly SheetRecord[] {
  if (name === undefined) return records;
  if (Object.hasOwn(records[0], name)) return records.map((record) => ({ ...record, group: record[name] }));
  throw new InputError(
    `"group" names the column "${name}", but no such column has one value for each sample. ${suggest(name, Object.keys(records[0]))}`,
  );
}

/** Throws an InputError that lists the possible label columns if `cells` has no markers. */
function assertHasMarkers({ columns }: Table): void {
  if (columns.some(({ role }) => role === "marker")) return;
  const candidates = columns.flatMap(({ name, role }) => (role === "value" ? `"${name}"` : []));
  throw new InputError(
    'The table has no markers to assign types by. Set "labels" to the column of cell types' +
      `${candidates.length > 0 ? ` (it has ${formatSampleNames(candidates)})` : ""}, or pass "marker_table" or "label_table".`,
  );
}

function assertHasMaskLabels({ columns }: Table): void {
  if (columns.some((column) => column.name === "cell" && "values" in column)) return;
  throw new InputError(
    'With images, the table needs a "cell" column of whole numbers: each cell\'s label in its mask.',
  );
}

/** Returns a note on the `labels` that `gates` lacks, because claims about their parent types would omit them. */
function describeLabelsOutsideTree(labels: Column, { nodes }: Gates): string[] {
  const names = asText(labels).levels.filter((level) => level && nodes.every(({ name }) => name !== level));
  if (names.length === 0) return [];
  return [
    `The gating tree lacks the labels ${formatTruncatedList(names.toSorted(), MAX_LISTED_LABELS)}, so they count toward none of its types.`,
  ];
}

function describeSegmentation(summary: Table, sampleCount: number): string[] {
  const defects = tableRecords(summary).flatMap(({ sample, unused_channels }) =>
    unused_channels ? `${sample} (${unused_channels})` : [],
  );
  return [
    `segflow segmented ${formatCount(summary.rows, "sample")}. Check the outlines, which are in the directory masks.`,
    ...(summary.rows < sampleCount
      ? [
          "The other samples have your masks, so a difference between the two sets may be due to the segmentation method.",
        ]
      : []),
    ...(defects.length > 0 ? [`Some channels could not be used for segmentation: ${formatSampleNames(defects)}.`] : []),
  ];
}

export default defineModule({
  name: "assemble-cohort",
  summary:
    "Joins the gathered rows of describe-sample with the user's cell tables, if any. Returns the samples, their cells, and notes on what was left out.",
  inputs: {
    samples: optional(table),
    table: optional(many(table)),
    marker_table: optional(many(table)),
    label_table: optional(many(table)),
    exclude: optional(many(regions)),
    segmented: optional(table),
    gates: optional(gates),
  },
  params: {
    labels: Type.Optional(
      Type.String({ description: "The column of cell types. Without it, cells that lack markers are left out." }),
    ),
    group: Type.Optional(Type.String({ description: "The column of the samples or cells to use as `group`." })),
    markers: createNamesParam("The marker columns. By default, those that were detected."),
    ignore: createNamesParam("Columns that are not markers, such as nuclear stains and blanks."),
    pixel_size: pixelSizeParam,
  },
  outputs: { samples: table, cells: table, notes: table },
  check({ samples, table, marker_table, label_table, segmented, labels, group }) {
    if (!samples?.records) return;
    const hasTable = Boolean(table ?? marker_table ?? label_table);
    validateSources(samples.records, { hasTable, isSegmented: segmented !== undefined, labels });
    if (hasTable) return;
    const records = selectGroups(samples.records, group);
    return { samples: { ...sketchTable(tableFromRecords(records)), records } };
  },
  async run({
    samples: sheetTable,
    exclude = [],
    segmented,
    gates,
    labels,
    group,
    markers,
    ignore = [],
    pixel_size,
    ...tables
  }) {
    const sheet = sheetTable && (tableRecords(sheetTable) as TableSample["record"][]);
    const joined = await joinCellTables(tables, labels);
    validateSources(sheet ?? [], { hasTable: Boolean(joined), isSegmented: Boolean(segmented), labels });
    const notes = [...(segmented ? describeSegmentation(segmented, sheet?.length ?? 0) : []), ...(joined?.notes ?? [])];
    if (exclude.length > 0) notes.push(`Regions were excluded from ${formatCount(exclude.length, "sample")}.`);
    const createOutputs = (records: readonly SheetRecord[], cells: Table) => ({
      samples: tableFromRecords(selectGroups(records, group)),
      cells,
      notes: { rows: notes.length, columns: [textColumn("note", notes)] },
    });
    if (!joined) {
      if (sheet) return createOutputs(sheet, { rows: 0, columns: [] });
      throw new InputError('Pass "samples" or "table".');
    }

    if (joined.rows === 0) throw new InputError("The table has no cells.");
    const labelColumns = labels === undefined ? [] : [columnNamed(joined, labels).name];
    const rawCells = joined.transform === "log1p" ? invertMarkerTransform(joined) : joined;
    const cells = standardizeCentroids(chooseMarkers(rawCells, { markers, ignore: [...ignore, ...labelColumns] }));
    validateCells(cells);
    if (gates && labels !== undefined) notes.push(...describeLabelsOutsideTree(columnNamed(cells, labels), gates));
    const split = splitIntoSamples(cells, sheet, pixel_size);
    notes.push(...split.notes);
    let samples: TableSample[] = split.samples;
    const regionsBySample = new Map(
      await Array.fromAsync(exclude, async (part) => [getPartSample(part), await part.load()] as const),
    );
    if (sheet?.some(hasImage)) {
      // describe-sample has subtracted the excluded regions from every area except those that the table states.
      samples = samples.map((sample, index) =>
        sample.record.area_source === sheet[index].area_source
          ? sample
          : subtractExcludedArea(sample, regionsBySample.get(sample.record.sample)),
      );
      if (labels !== undefined) assertHasMaskLabels(cells);
      notes.push(
        labels === undefined
          ? 'The cells were measured in the images, so the table\'s markers and types were not used. To use its types, set "labels".'
          : "The cells were measured in the images, and their types are those of the table.",
      );
    } else {
      if (regionsBySample.size > 0 && samples.length > (sheet?.length ?? 0))
        throw new InputError(
          'The "exclude" column requires one image for each sample, but a sample of the table has several.',
        );
      samples = samples.map((sample) => applySampleExtent(cells, sample, regionsBySample.get(sample.record.sample)));
      if (labels === undefined) {
        assertHasMarkers(cells);
        const measured = dropUnmeasuredCells(cells, samples);
        samples = measured.samples;
        notes.push(...measured.notes);
      }
    }
    return createOutputs(
      samples.map(({ record }) => record),
      sortCells(cells, samples),
    );
  },
});
