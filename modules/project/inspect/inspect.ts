import { existsSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { isDirectory } from "../../../engine/common/paths.ts";
import { InputError, splitPart, suggest } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import type { Image } from "../../data/image.ts";
import { clipOutlinesToImage } from "../../data/mask-clip.ts";
import { openImage } from "../../io/open-image.ts";
import { isTablePath } from "../../io/tables/table-path.ts";
import { isZarrDirectory } from "../../io/zarr/metadata.ts";
import { hasMaskSetting, readMask } from "../../ports/mask.type.ts";
import { readTable } from "../../ports/table.type.ts";
import { listAcquisitions, tryCountChannels } from "../containers.ts";
import { findProject } from "../find-project.ts";
import { inferKindFromPath } from "../path-tokens.ts";
import { probeChannel } from "../probe-channel.ts";
import type { Project } from "../project.ts";
import { openSampleImage } from "../project-validator.ts";
import { describeImage } from "./describe-image.ts";
import { describeMask } from "./describe-mask.ts";
import { describeProject } from "./describe-project.ts";
import { describeTable } from "./describe-table.ts";
import { drawOverlay } from "./overlay.ts";
import { writeDrawing } from "./write-drawing.ts";

type InputKind = "image" | "mask" | "table" | "project";

export interface InspectOptions {
  readonly as?: InputKind;
  readonly mask?: readonly string[];
  readonly draw?: string;
  readonly channel?: readonly string[];
  readonly sample?: string;
  readonly ranges?: boolean;
}

function detectInputKind(address: string): InputKind {
  const { path } = splitPart(address);
  if (hasMaskSetting(address)) return "mask";
  if (/\.txt$/i.test(path)) return tryCountChannels(path) ? "image" : "table";
  if (isZarrDirectory(path) && address === path && isDirectory(join(path, "images"))) return "project";
  if (isTablePath(path)) return "table";
  if (/\.(np[yz]|geojson|roi)$|(?<!\.zarr)\.zip$/i.test(path)) return "mask";
  if (isDirectory(path) && !isZarrDirectory(path)) {
    const { samples, segmentations, directory } = findProject(path);
    return samples.length === 1 && samples[0].image === directory && segmentations.length === 0 ? "image" : "project";
  }
  const image = openImage(address);
  const hasMaskName = inferKindFromPath(basename(path)) === "mask";
  const hasLabelPlane = () => image.channels.some((_, channel) => probeChannel(image, channel) === "labels");
  if (image.channels.length > 1) return hasMaskName && hasLabelPlane() ? "mask" : "image";
  const content = hasMaskName ? "labels" : probeChannel(image);
  return (content ? content !== "intensities" : inferKindFromPath(path) === "mask") ? "mask" : "image";
}

interface OverlayInputs {
  readonly image: Image;
  /** The mask paths, keyed by panel title. */
  readonly masks: ReadonlyMap<string, string>;
  readonly panelFile?: string;
}

function selectOverlayInputs(project: Project, requestedSample?: string): OverlayInputs {
  const { samples, segmentations, panelFile } = project;
  const maskedSamples = samples.filter(({ name }) => segmentations.some(({ masks }) => masks.has(name)));
  const sample = maskedSamples.find(({ name }) => name === (requestedSample ?? name));
  const names = maskedSamples.map(({ name }) => name);
  if (!sample)
    throw new InputError(
      requestedSample
        ? `No sample "${requestedSample}" has a mask. ${suggest(requestedSample, names)}`
        : "No sample has a mask to draw.",
    );
  const sampleSegmentations = segmentations.filter(({ masks }) => masks.has(sample.name));
  const masks = new Map(
    sampleSegmentations.map(({ name, masks }) => [`${sample.name}: ${name}`, masks.get(sample.name) as string]),
  );
  return { image: openSampleImage(sample), masks, panelFile };
}

async function writeOverlay(overlayInputs: OverlayInputs, file: string, channels?: readonly string[]): Promise<string> {
  const { image, masks, panelFile } = overlayInputs;
  await writeDrawing(file, () => {
    const loadedMasks = new Map(
      Array.from(masks, ([title, path]) => [title, clipOutlinesToImage(readMask(path), image)]),
    );
    return drawOverlay(image, loadedMasks, { channels, panelFile });
  });
  return `Drew ${file}.`;
}

/**
 * Yields a description of the file or directory at `path` in groups of lines, so that earlier output is printed even if
 * a later step throws.
 */
export async function* inspectPath(path: string, options: InspectOptions): AsyncGenerator<string[]> {
  const { mask: maskPaths = [], draw: file, channel } = options;
  for (const address of [path, ...maskPaths])
    if (!existsSync(splitPart(address).path)) throw new InputError(`${address} does not exist.`);
  const acquisitions = isDirectory(path) ? [] : listAcquisitions(path);
  if (acquisitions.length > 1 && maskPaths.length === 0 && !file) {
    for (const address of acquisitions) yield [address, ...describeImage(openImage(address), options.ranges), ""];
    return;
  }
  const kind = options.as ?? (maskPaths.length > 0 ? "image" : detectInputKind(path));
  if (file && kind !== "project" && maskPaths.length === 0)
    throw new InputError("--draw needs a project directory, or an image and --mask.");
  if (kind === "table") yield describeTable(await readTable(path));
  if (kind === "mask") yield describeMask(readMask(path));
  if (kind === "project") {
    const project = findProject(path);
    yield describeProject(project);
    if (file) yield [await writeOverlay(selectOverlayInputs(project, options.sample), file, channel)];
  }
  if (kind !== "image") return;
  const image = openImage(resolve(path));
  yield describeImage(image, options.ranges);
  for (const address of maskPaths) {
    const mask = clipOutlinesToImage(readMask(address), image);
    yield ["", address, ...describeMask(mask)];
    assertSameSize({ mask, image });
  }
  const masks = new Map(maskPaths.map((address) => [address, address]));
  if (file) yield [await writeOverlay({ image, masks }, file, channel)];
}
