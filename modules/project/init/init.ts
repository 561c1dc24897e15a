import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { formatCount, formatTruncatedList } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import { escapeFileName } from "../../../engine/plan/output-paths.ts";
import type { ChannelRole } from "../../data/panel.ts";
import { tableFromRecords } from "../../data/table.ts";
import { isTablePath } from "../../io/tables/table-path.ts";
import { formatCsv } from "../../io/tables/write-delimited.ts";
import { tryRead } from "../containers.ts";
import { findProject } from "../find-project.ts";
import { findCellTables } from "../find-tables.ts";
import { type AnnotatedPanelRow, getChannelNamesByRole, inferPanel } from "../infer-panel.ts";
import type { Project, Sample } from "../project.ts";
import { formatPairingLines, MAX_LISTED_NAMES, openSampleImage, ProjectValidator } from "../project-validator.ts";
import { initTableProject } from "./init-tables.ts";
import { formatCommandLines, formatWrittenFiles, NEXT_STEP_LINE, type PipelineName } from "./messages.ts";
import { type InitOptions, writeProjectFiles } from "./project-files.ts";
import { buildSheetRows, type MaskSelection, selectSegmentations } from "./sample-sheet.ts";
import { createStarterFiles } from "./starter-files.ts";
import { formatPipelineConfig } from "./templates.ts";

const UNNAMED_CHANNELS_HINT =
  'The images name no channels. For better guesses, list them in order under "name" in a panel.csv in the project\'s directory, and run init again.';

const getLinkDirectory = ({ name }: Sample) => join("images", escapeFileName(name));

function listChannelLinks(samples: readonly Sample[]): Map<string, string> {
  return new Map(
    samples.flatMap((sample) =>
      Array.from(
        sample.channelFiles ?? [],
        ([name, file]) => [join(getLinkDirectory(sample), `${escapeFileName(name)}.tif`), file] as const,
      ),
    ),
  );
}

function formatPanelCsv(rows: readonly AnnotatedPanelRow[]): string {
  const records = rows.map(({ channel, name, role, dropped, note }) => ({
    channel,
    name,
    role,
    keep: Number(!dropped),
    note,
  }));
  const keepColumn = rows.some(({ dropped }) => dropped) ? ["keep"] : [];
  return formatCsv(tableFromRecords(records, ["channel", "name", "role", ...keepColumn, "note"]));
}

/** Throws an InputError if the project has no images, or has masks of which none is paired with an image. */
function assertHasSamples(project: Project, directory: string): void {
  const { samples, segmentations, unmatched } = project;
  if (samples.length === 0) {
    const masks = unmatched.length > 0 ? `, only ${formatCount(unmatched.length, "mask")}` : "";
    const message = `${directory} contains no images${masks}, and no table of cells. Pass a directory that contains the images and any masks, or cell tables.`;
    throw new InputError([message, ...formatPairingLines({ ...project, unmatched: [] })].join("\n"));
  }
  if (segmentations.length > 0 || unmatched.length === 0) return;
  const sampleNames = formatTruncatedList(
    samples.map(({ name }) => name),
    MAX_LISTED_NAMES,
  );
  const message = `No mask in ${directory} can be paired with certainty. The samples are: ${sampleNames}`;
  throw new InputError([message, ...formatPairingLines(project)].join("\n"));
}

function formatRoleLines(panel: readonly AnnotatedPanelRow[]): string[] {
  return (["nuclear", "membrane", "marker", "ignore"] as const).map(
    (role) => `  ${role}: ${formatTruncatedList(getChannelNamesByRole(panel, role), MAX_LISTED_NAMES) || "none"}`,
  );
}

function formatMaskLines(
  { segmentations }: Project,
  { main, samples }: MaskSelection,
  sampleCount: number,
  cellCount?: number,
): string[] {
  if (!main) return ["It has no masks, so robustness segments the images first."];
  const otherNames = segmentations.filter((segmentation) => segmentation !== main).map(({ name }) => name);
  return [
    `Masks: "${main.name}"${cellCount === undefined ? "" : `, with ${formatCount(cellCount, "cell")}`}.` +
      (otherNames.length > 0
        ? ` To study others, add --mask with one of: ${formatTruncatedList(otherNames, MAX_LISTED_NAMES)}.`
        : ""),
    ...(samples.length < sampleCount
      ? [`The sheet leaves out ${formatCount(sampleCount - samples.length, "sample")} without one.`]
      : []),
  ];
}

/**
 * Returns the actions that are required before each segmentation pipeline can run. If every sample has an ilastik
 * membrane map, `miriam` requires no nuclear or membrane channel.
 */
function listPrerequisites(
  samples: readonly Sample[],
  panel: readonly AnnotatedPanelRow[],
  hasPixelSize: boolean,
): Partial<Record<PipelineName, string[]>> {
  const requireRoles = (...roles: ChannelRole[]) =>
    roles
      .filter((role) => getChannelNamesByRole(panel, role).length === 0)
      .map((role) => `give a channel the role ${role} in panel.csv`);
  return {
    segment: requireRoles("nuclear"),
    miriam: [
      ...(samples.every(({ files }) => files?.mem) ? [] : requireRoles("nuclear", "membrane")),
      ...(hasPixelSize ? [] : ["set pixel_size in miriam.yaml, in micrometers"]),
    ],
  };
}

/** Writes a sample sheet, a panel, example gates and claims, and a config for each pipeline. */
async function initImageProject(
  project: Project,
  directory: string,
  options: InitOptions,
  pipelines: ReadonlyMap<string, string>,
): Promise<string[]> {
  assertHasSamples(project, directory);
  const selection = selectSegmentations(project, options.mask);
  const { samples, main, compared } = selection;
  const validator = new ProjectValidator({ ...project, samples });
  const headers = [...validator.headers.values()];
  if (headers.length === 0)
    throw new InputError([`No image in ${directory} can be read.`, ...validator.formatErrorLines()].join("\n"));
  const panel = inferPanel(headers, project.panelFile);
  if (panel.every(({ role }) => role === "ignore")) {
    const channels = formatTruncatedList(
      panel.map(({ channel }) => channel),
      MAX_LISTED_NAMES,
    );
    throw new InputError(
      `No channel is a marker in every image of ${directory}. The channels are: ${channels}. ` +
        "Give each channel the same name in all images, or pass a directory whose images have one panel.",
    );
  }
  validator.checkChannels({ rows: panel });
  const cellCounts = [...(main ? validator.countCells(main).values() : [])];
  const cellCount = cellCounts.length > 0 ? cellCounts.reduce((sum, cellCount) => sum + cellCount) : undefined;

  const outputDirectory = resolve(options.out);
  const { metadata } = project;
  const unlistedSamples = samples.flatMap(({ name }) => (metadata.size > 0 && !metadata.has(name) ? name : []));
  const rows = buildSheetRows(metadata, selection, outputDirectory, (sample) =>
    sample.channelFiles ? join(outputDirectory, getLinkDirectory(sample)) : sample.image,
  );
  const texts = new Map([
    ["samples.csv", formatCsv(tableFromRecords(rows, Object.keys(rows[0])))],
    ["panel.csv", formatPanelCsv(panel)],
  ]);
  const markers = getChannelNamesByRole(panel, "marker", "membrane");
  const starter = await createStarterFiles({ directory: project.directory, outputDirectory, markers, rows });
  for (const [name, text] of starter.texts) texts.set(name, text);

  const hasPixelSizeMetadata = headers.every(({ pixelSize }) => pixelSize);
  const explicitPixelSize = options.pixelSize && { micrometers: options.pixelSize, source: "as given" };
  const pixelSize = explicitPixelSize || (hasPixelSizeMetadata ? undefined : project.pixelSize);
  const settings = {
    samples: "samples.csv",
    panel: "panel.csv",
    ...starter.params,
    masks: compared.map(({ name }) => name),
    pixel_size: pixelSize?.micrometers ?? (hasPixelSizeMetadata ? undefined : null),
  };
  const notes = pixelSize ? [`The pixel size is ${pixelSize.micrometers} µm (${pixelSize.source}).`] : [];
  const studies: PipelineName[] = main ? ["robustness", "error-study"] : ["robustness"];
  if (compared.length > 0) studies.push("compare-segmentations");
  const pipelineNames = [...studies, "segment" as const, "miriam" as const];
  for (const name of pipelineNames)
    texts.set(`${name}.yaml`, formatPipelineConfig(pipelines.get(name) as string, settings, cellCount, notes));
  const links = listChannelLinks(samples);
  writeProjectFiles(options.out, { texts, links });

  const prerequisitesByPipeline = listPrerequisites(samples, panel, hasPixelSizeMetadata || pixelSize !== undefined);
  if (!main) prerequisitesByPipeline.robustness = prerequisitesByPipeline.segment;
  const commands = pipelineNames.flatMap((name) => {
    const prerequisites = prerequisitesByPipeline[name] ?? [];
    return main && prerequisites.length > 0 ? [] : formatCommandLines(name, options.out, prerequisites);
  });
  const writtenFiles = [
    ["samples.csv", "Fill in patient and group, if you have them"],
    ["panel.csv", "Check the roles: the note column says which are guesses"],
    ...starter.advice,
  ];
  const errorLines = validator.formatErrorLines();
  if (links.size > 0) writtenFiles.push(["images", "Links that give each sample a directory of its channels"]);
  return [
    `${directory} is ${project.kind}, with ${formatCount(project.samples.length, "sample")}.`,
    ...formatMaskLines(project, selection, project.samples.length, cellCount),
    ...formatPairingLines(project),
    ...(unlistedSamples.length > 0
      ? [
          `The project's sample sheet has no patient or group for: ${formatTruncatedList(unlistedSamples, MAX_LISTED_NAMES)}`,
        ]
      : []),
    ...notes,
    "Channels:",
    ...formatRoleLines(panel),
    ...(!project.panelFile && headers.every(({ namedBy }) => namedBy === "position") ? [UNNAMED_CHANNELS_HINT] : []),
    ...starter.notes,
    ...formatWrittenFiles(options.out, writtenFiles),
    ...errorLines,
    "",
    ...(errorLines.length > 0
      ? [`First, correct the problems above. The paths are in ${join(options.out, "samples.csv")}.`]
      : []),
    NEXT_STEP_LINE,
    ...commands,
  ];
}

/**
 * Sets up a study of the images in the directory `path` or, if it has none that can be analyzed, of its cell tables.
 * `path` may also be one table. Returns the lines to print.
 */
export async function initProject(
  path: string,
  options: InitOptions,
  pipelines: ReadonlyMap<string, string>,
): Promise<string[]> {
  const project = existsSync(path) && isTablePath(path) ? undefined : findProject(path);
  // The channels of a PNG are the colors of a picture.
  const isMultichannel = (sample: Sample) =>
    !/\.png$/i.test(sample.image) && (tryRead(() => openSampleImage(sample).channels.length) ?? 0) > 1;
  const hasImages =
    project && project.samples.length > 0 && (project.segmentations.length > 0 || project.samples.some(isMultichannel));
  const tables = hasImages ? undefined : await findCellTables(path, !project?.samples.length);
  if (tables) return initTableProject(tables, path, options, pipelines);
  if (project) return initImageProject(project, path, options, pipelines);
  throw new InputError(`${path} is not a table of cells, because it has neither centroids nor markers.`);
}
