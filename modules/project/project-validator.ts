import { dirname, relative, sep } from "node:path";
import { formatCount, formatTruncatedList } from "../../engine/common/format.ts";
import { type Attempt, InputError } from "../../engine/module/index.ts";
import { assertSameSize } from "../data/dimension-checks.ts";
import { getImageHeader, type Image, type ImageHeader } from "../data/image.ts";
import { clipOutlinesToImage } from "../data/mask-clip.ts";
import type { Panel } from "../data/panel.ts";
import { sketchCellTable } from "../features/featurize/cell-tables.ts";
import { openImage } from "../io/open-image.ts";
import { readMask } from "../ports/mask.type.ts";
import { sketchMask } from "../ports/mask-sketch.ts";
import type { Project, Sample, Segmentation } from "./project.ts";

/** Maximum number of names in a printed list. */
export const MAX_LISTED_NAMES = 20;
const MAX_UNSUMMARIZED_PATHS = 2;
const PAIRING_REMEDY =
  "To pair a mask, name it after its image, as in ROI1.tif and ROI1_mask.tif, or list the pairs in a samples.csv in " +
  "the project's directory, with the columns sample, image and mask.";

export function openSampleImage({ image, channelFiles }: Sample): Image {
  if (!channelFiles) return openImage(image);
  const planes = Array.from(channelFiles.values(), openImage);
  const channels = [...channelFiles.keys()];
  assertSameSize(Object.fromEntries(channels.map((name, index) => [`channel ${name}`, planes[index]])));
  return {
    ...getImageHeader(planes[0]),
    channels,
    namedBy: "files",
    read: (channel, window, buffer) => planes[channel].read(0, window, buffer),
  };
}

function formatPaths({ directory }: Project, paths: readonly string[]): string {
  const relativePaths = paths.map((path) => relative(directory, path) || ".");
  return formatTruncatedList(relativePaths, MAX_LISTED_NAMES);
}

/** Lists the project's unused paths. Many files in one subdirectory are summarized by their count. */
function formatUnusedPaths({ directory, unused }: Project): string {
  const relativePaths = unused.map((path) => relative(directory, path) || ".");
  const descriptions = Array.from(
    Map.groupBy(relativePaths, (path) => (dirname(path) === "." ? path : path.split(sep)[0])),
  ).flatMap(([name, paths]) =>
    paths.length > MAX_UNSUMMARIZED_PATHS ? `${formatCount(paths.length, "file")} in ${name}` : paths,
  );
  return formatTruncatedList(descriptions, MAX_LISTED_NAMES);
}

/** Returns lines that explain the choice of files, and list the samples without a mask and the files that are not used. */
export function formatPairingLines(project: Project): string[] {
  const { unmatched, unused, samples, segmentations, notes = [], tables = [] } = project;
  const missingMaskLines = segmentations.flatMap(({ name, masks }) => {
    const names = samples.filter((sample) => !masks.has(sample.name)).map((sample) => sample.name);
    return names.length > 0 ? `No "${name}" mask for: ${formatTruncatedList(names, MAX_LISTED_NAMES)}` : [];
  });
  return [
    ...notes,
    ...(tables.length > 0 ? [`Cell tables: ${formatPaths(project, tables)}`] : []),
    ...missingMaskLines,
    ...(unused.length > 0 ? [`Not used: ${formatUnusedPaths(project)}`] : []),
    ...(unmatched.length > 0 ? [`Paired with no sample: ${formatPaths(project, unmatched)}`, PAIRING_REMEDY] : []),
  ];
}

/** Opens a project's files, and collects the input errors that a run would report. */
export class ProjectValidator {
  /** The header of each image that can be opened. */
  readonly headers = new Map<Sample, ImageHeader>();
  /** The paths of the affected files, keyed by error message. */
  private readonly pathsByError = new Map<string, Set<string>>();
  private readonly project: Project;

  constructor(project: Project) {
    this.project = project;
    for (const sample of project.samples) {
      const header = this.createErrorCollector(sample.image)(() => getImageHeader(openSampleImage(sample)));
      if (header) this.headers.set(sample, header);
    }
  }

  /** Validates each image's channels against `panel`. */
  checkChannels(panel: Panel | undefined): void {
    for (const [{ image: path }, image] of this.headers)
      sketchCellTable({ image, panel, mask: null }, this.createErrorCollector(path));
  }

  /** Returns the cell count of each sample's mask, keyed by sample name. Missing and invalid masks are omitted. */
  countCells({ masks }: Segmentation): Map<string, number> {
    const counts = new Map<string, number>();
    for (const sample of this.project.samples) {
      const path = masks.get(sample.name);
      if (!path) continue;
      const attempt = this.createErrorCollector(path);
      const image = this.headers.get(sample);
      const mask = attempt(() => {
        const labels = readMask(path);
        // The unit of outlines may have to be validated against the image's pixels.
        return sketchMask(labels.isOpenEnded && image ? clipOutlinesToImage(labels, openSampleImage(sample)) : labels);
      });
      sketchCellTable({ image: image ?? null, panel: null, mask }, attempt);
      if (mask && !mask.fault) counts.set(sample.name, mask.mostCells);
    }
    return counts;
  }

  formatErrorLines(): string[] {
    if (this.pathsByError.size === 0) return [];
    const lines = Array.from(
      this.pathsByError,
      ([message, files]) => `  ${formatPaths(this.project, [...files])}: ${message}`,
    );
    return ["", `${formatCount(lines.length, "problem")} that would stop a run:`, ...lines];
  }

  private createErrorCollector(path: string): Attempt {
    return (operation) => {
      try {
        return operation();
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        const message = error.message.replace(`${path} `, "It ");
        this.pathsByError.set(message, (this.pathsByError.get(message) ?? new Set<string>()).add(path));
        return null;
      }
    };
  }
}
