import { dirname, relative, resolve, sep } from "node:path";
import { formatCount, formatTruncatedList } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { inferChannelRole } from "../../data/channel-roles.ts";
import { tableFromRecords } from "../../data/table.ts";
import { formatCsv } from "../../io/tables/write-delimited.ts";
import { type CellTableFile, getTableStem, listMarkerNames, type TableProject } from "../find-tables.ts";
import { MAX_LISTED_NAMES } from "../project-validator.ts";
import { formatCommandLines, formatWrittenFiles, NEXT_STEP_LINE, type PipelineName } from "./messages.ts";
import { type InitOptions, writeProjectFiles } from "./project-files.ts";
import { formatSheetPath } from "./sample-sheet.ts";
import { createStarterFiles } from "./starter-files.ts";
import { formatPipelineConfig } from "./templates.ts";

/** Matches the labels that name no cell type. */
const UNTYPED_LABEL_PATTERN = /^(|na|nan|none|others?|unknown|unclassified|unassigned|undefined|unidentified)$/i;

const formatNames = (names: readonly string[]) => formatTruncatedList(names, MAX_LISTED_NAMES) || "none";

/**
 * Returns the samples of each of `files`. They are those that the tables' own columns name, if no two files share a
 * name. Otherwise each file is one sample, which is named after the file or, if those names repeat, its directory.
 */
function listSamples(files: readonly CellTableFile[], { directory, sheet }: TableProject): CellTableFile["samples"][] {
  const names = files.flatMap(({ samples }) => samples.map(({ sample }) => sample));
  const stems = files.map(({ path }) => getTableStem(path));
  const isListed = (name: string) => sheet.metadata.has(name);
  const prefersStems = files.length > 1 && stems.every(isListed) && !names.every(isListed);
  if (!prefersStems && files.every(({ samples }) => samples.length > 0) && new Set(names).size === names.length)
    return files.map(({ samples }) => samples);
  const hasDistinctStems = new Set(stems).size === stems.length;
  return files.map(({ path, samples }, index) => {
    const sample = hasDistinctStems
      ? stems[index]
      : [relative(directory, dirname(path)).split(sep), new Set(stems).size > 1 ? stems[index] : []].flat().join("-");
    const { patient = "", group = "" } = samples.length === 1 ? samples[0] : {};
    return [{ sample, patient, group }];
  });
}

/** Returns the rows of the sample sheet. It lists the tables only if there are several. */
function buildTableSheetRows(project: TableProject, outputDirectory: string): Record<string, string>[] {
  const { tables, sheet } = project;
  const metadataColumns = Object.keys(sheet.metadata.values().next().value ?? {});
  const hasExclusions = sheet.files.values().some(({ exclude }) => exclude);
  return listSamples(tables.table, project).flatMap((samples, index) =>
    samples.map(({ sample, patient, group }) => {
      const metadata = sheet.metadata.get(sample) ?? {};
      const paths = Object.entries(tables).flatMap(([param, files]) =>
        files && files.length > 1 ? [[param, files[index].path]] : [],
      );
      if (hasExclusions) paths.push(["exclude", sheet.files.get(sample)?.exclude as string]);
      return {
        sample,
        patient,
        group,
        ...Object.fromEntries(metadataColumns.map((column) => [column, metadata[column] ?? ""])),
        ...(metadata.patient ? {} : { patient }),
        ...(metadata.group ? {} : { group }),
        ...Object.fromEntries(paths.map(([column, path]) => [column, formatSheetPath(outputDirectory, path)])),
      };
    }),
  );
}

/** Returns the likeliest column of cell types, and its labels in descending order of cell count. */
function selectLabels({ tables }: TableProject): { column: string; labels: string[] } | undefined {
  const files = [tables.table, tables.marker_table, tables.label_table].find((set) => set?.[0].labelCounts.size);
  const [column] = files?.[0].labelCounts.keys() ?? [];
  if (!files) return undefined;
  const totals = new Map<string, number>();
  for (const { labelCounts } of files)
    for (const [label, count] of labelCounts.get(column) ?? []) totals.set(label, (totals.get(label) ?? 0) + count);
  const labels = [...totals].sort(([, a], [, b]) => b - a).map(([label]) => label);
  return { column, labels: labels.filter((label) => !UNTYPED_LABEL_PATTERN.test(label)) };
}

/** Writes a sample sheet, example gates and claims, and configs for a project that has only cell tables. */
export async function initTableProject(
  project: TableProject,
  path: string,
  options: InitOptions,
  pipelines: ReadonlyMap<string, string>,
): Promise<string[]> {
  const { directory, tables, sheet, unused, errors } = project;
  const outputDirectory = resolve(options.out);
  const rows = buildTableSheetRows(project, outputDirectory);
  const [markerFile] = tables.marker_table ?? tables.table;
  const isStain = (name: string) => ["nuclear", "ignore"].includes(inferChannelRole(name));
  const detectedMarkers = listMarkerNames(markerFile);
  const markers = detectedMarkers.every(isStain) ? detectedMarkers : detectedMarkers.filter((name) => !isStain(name));
  const ignoredColumns = markerFile.columns.flatMap(({ name, role, ambiguity }) =>
    !markers.includes(name) && (role === "marker" || ambiguity) ? name : [],
  );
  const existing = selectLabels(project);
  if (markers.length === 0 && !existing) {
    throw new InputError(
      `${markerFile.path} has no markers, and no column whose name suggests cell types. Name that column "cell_type", or add a table of markers.`,
    );
  }
  const { hasCentroids } = tables.table[0];
  const starter = await createStarterFiles({
    directory,
    outputDirectory,
    markers,
    rows,
    labels: existing?.labels,
    hasCentroids,
  });
  const tableEntries = Object.entries(tables).flatMap(([param, files]) => (files ? [[param, files] as const] : []));
  const settings = {
    samples: "samples.csv",
    ...Object.fromEntries(
      tableEntries.flatMap(([param, files]) =>
        files.length === 1 ? [[param, formatSheetPath(outputDirectory, files[0].path)]] : [],
      ),
    ),
    ignore: ignoredColumns.length > 0 ? ignoredColumns : undefined,
    ...starter.params,
  };
  const { gates } = starter.params;
  const hasPhysicalUnits = tables.table[0].columns.some(({ name, unit }) => name === "centroid_x" && unit);
  const pixelSize = options.pixelSize ?? (hasPhysicalUnits ? undefined : null);
  const labelSettings = existing && { gates: undefined, manual_gates: undefined, labels: existing.column };
  const labelNotes =
    existing && gates ? [`To assign types by gating instead, replace "labels" with "gates: ${gates}".`] : [];
  const configs = new Map<PipelineName, [settings: object, notes: string[]]>([
    ["robustness", [{ ...settings, ...labelSettings, pixel_size: pixelSize }, labelNotes]],
  ]);
  if (tables.table.length === 1 && markers.length > 0) {
    const transform = markerFile.hasNegativeMarkers ? "raw" : undefined;
    configs.set("cluster-table", [
      { ...settings, table: formatSheetPath(outputDirectory, markerFile.path), transform },
      [],
    ]);
  }
  const texts = new Map([["samples.csv", formatCsv(tableFromRecords(rows))], ...starter.texts]);
  for (const [name, [params, notes]] of configs)
    texts.set(`${name}.yaml`, formatPipelineConfig(pipelines.get(name) as string, params, undefined, notes));
  writeProjectFiles(options.out, { texts, links: new Map() });

  const formatPaths = (paths: readonly string[]) =>
    formatTruncatedList(
      paths.map((file) => relative(directory, file)),
      3,
    );
  const cellCount = [...new Map(tables.table.map((file) => [file.path, file.cellCount])).values()].reduce(
    (sum, count) => sum + count,
  );
  const unlistedNames = rows.flatMap(({ sample }) =>
    sheet.metadata.size > 0 && !sheet.metadata.has(sample) ? sample : [],
  );
  return [
    `${path} has ${formatCount(cellCount, "cell")} of ${formatCount(rows.length, "sample")} in tables, and no multichannel images.`,
    ...tableEntries.map(([param, files]) => `  ${param}: ${formatPaths(files.map((file) => file.path))}`),
    ...(unused.length > 0 ? [`Not used: ${formatPaths(unused)}`] : []),
    ...errors.map((message) => `Not read: ${message}`),
    ...(unlistedNames.length > 0
      ? [`The project's sample sheet has no patient or group for: ${formatNames(unlistedNames)}`]
      : []),
    `Markers: ${formatNames(markers)}`,
    ...(ignoredColumns.length > 0 ? [`Ignored: ${formatNames(ignoredColumns)}`] : []),
    ...(existing ? [`Cell types, from the column "${existing.column}": ${formatNames(existing.labels)}`] : []),
    ...(hasCentroids ? [] : ["The cells have no centroids, so no spatial claim can be tested."]),
    ...(existing && gates ? [`robustness uses those types. To use the gates instead, see its config.`] : []),
    ...starter.notes,
    ...formatWrittenFiles(options.out, [
      ["samples.csv", "Fill in patient and group, if you have them"],
      ...starter.advice,
    ]),
    "",
    NEXT_STEP_LINE,
    ...[...configs.keys()].flatMap((name) => formatCommandLines(name, options.out)),
  ];
}
