import { formatCount, formatTable, formatTruncatedList } from "../../../engine/common/format.ts";
import { readPanel } from "../../io/read-panel.ts";
import type { Project } from "../project.ts";
import { formatPairingLines, MAX_LISTED_NAMES, ProjectValidator } from "../project-validator.ts";
import { formatDimensions, formatPixelSize } from "./format.ts";

export function describeProject(project: Project): string[] {
  const { kind, samples, segmentations, panelFile, pixelSize } = project;
  const validator = new ProjectValidator(project);
  const panel = panelFile === undefined ? undefined : readPanel(panelFile);
  validator.checkChannels(panel);
  const counts = segmentations.map((segmentation) => validator.countCells(segmentation));
  const rows = samples.map((sample) => {
    const image = validator.headers.get(sample);
    const imageFields = image
      ? [formatDimensions(image), String(image.channels.length), formatPixelSize(image)]
      : ["?", "?", "?"];
    const cells = segmentations.map(
      ({ masks }, index) => counts[index].get(sample.name) ?? (masks.has(sample.name) ? "?" : "-"),
    );
    return [sample.name, ...imageFields, ...cells.map(String)];
  });
  const header = ["sample", "size", "channels", "pixel size", ...segmentations.map(({ name }) => `cells (${name})`)];
  const channels =
    panel?.rows.map(({ name }) => name) ?? [...validator.headers.values()].flatMap((image) => image.channels);
  return [
    `${kind[0].toUpperCase()}${kind.slice(1)}, with ${formatCount(samples.length, "sample")}.`,
    ...(samples.length > 0 ? [formatTable([header, ...rows], "  ")] : []),
    ...(channels.length > 0 ? [`Channels: ${formatTruncatedList([...new Set(channels)], 5 * MAX_LISTED_NAMES)}`] : []),
    ...(pixelSize ? [`Pixel size where none is recorded: ${pixelSize.micrometers} µm (${pixelSize.source})`] : []),
    ...formatPairingLines(project),
    ...validator.formatErrorLines(),
  ];
}
