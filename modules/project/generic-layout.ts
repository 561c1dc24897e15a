import { basename, dirname, join, relative } from "node:path";
import { isDirectory } from "../../engine/common/paths.ts";
import { CYCLE_DIRECTORY_PATTERN, nameDirectoryChannels, TIFF_EXTENSION_PATTERN } from "../io/channel-directory.ts";
import { openImage } from "../io/open-image.ts";
import { isZarrDirectory } from "../io/zarr/metadata.ts";
import { expandContainerFiles, tryCountChannels, tryRead } from "./containers.ts";
import { findSheet, listCandidateFiles, listDirectoryEntries } from "./files.ts";
import { MaskMatcher } from "./match-masks.ts";
import { pairMasksWithImages } from "./pairing.ts";
import { inferKindFromPath, isMethodToken, stripImageExtension, tokenizeName } from "./path-tokens.ts";
import { probeChannel } from "./probe-channel.ts";
import type { ProjectLayout } from "./project.ts";
import { getSampleKey, type ImageSource, SampleIndex } from "./sample-index.ts";

/** Maximum number of planes in a mask file: cells, nuclei, and the boundaries of both. */
const MAX_MASK_PLANES = 4;
/** The number of leading files that are probed to determine whether a directory of planes contains masks. */
const PROBED_FILE_COUNT = 3;

const isTrueForMajority = <T>(items: readonly T[], predicate: (item: T) => unknown) =>
  2 * items.filter(predicate).length > items.length;
const getStem = (path: string) => stripImageExtension(basename(path));
const toSources = (paths: readonly string[]) => paths.map((image): ImageSource => ({ image }));

/** Returns whether every plane of the file at `path` has cell labels. */
const hasCellLabels = (path: string) =>
  tryRead(() => {
    const image = openImage(path);
    const { channels } = image;
    return channels.length <= MAX_MASK_PLANES && channels.every((_, index) => probeChannel(image, index) === "labels");
  });

const hasIntensities = (path: string) => tryRead(() => probeChannel(openImage(path))) === "intensities";

/**
 * Partitions files into multichannel stacks and single-channel planes, which are grouped by directory. A plane may be
 * one channel of an image, a whole image, or a mask. Readable stacks precede unreadable ones.
 */
function partitionByChannelCount(files: readonly string[]): { stacks: string[]; planes: Map<string, string[]> } {
  // A PNG is assumed to have one channel, because opening it decodes the whole file.
  const channelCounts = new Map(files.map((file) => [file, /\.png$/i.test(file) ? 1 : tryCountChannels(file)]));
  const stacks = files.filter((file) => (channelCounts.get(file) ?? 0) > 1);
  const stackDirectories = new Set(stacks.map(dirname));
  const isUnreadableStack = (file: string) =>
    channelCounts.get(file) === undefined && stackDirectories.has(dirname(file));
  const planes = files.filter((file) => (channelCounts.get(file) ?? 1) === 1 && !isUnreadableStack(file));
  return { stacks: [...stacks, ...files.filter(isUnreadableStack)], planes: Map.groupBy(planes, dirname) };
}

/**
 * Returns the `files` that are masks by their content. To limit the number of pixels that are read, a directory whose
 * first `probedFileCount` files are images is searched only for names such as `cells.tif`.
 */
function findMasksByContent(files: readonly string[], probedFileCount: number): string[] {
  return [...Map.groupBy(files, dirname).values()].flatMap((siblings) => {
    const hasLeadingMask = siblings.slice(0, probedFileCount).some(hasCellLabels);
    const hasMaskSuffix = (file: string) => isMethodToken(tokenizeName(getStem(file)).at(-1) ?? "");
    return siblings.filter((file) => (hasLeadingMask || hasMaskSuffix(file)) && hasCellLabels(file));
  });
}

/** Returns the source of the image `image`, whose channels are `files`, each named by its stem after `prefixLength`. */
function createChannelSource(image: string, files: readonly string[], prefixLength: number): ImageSource {
  const stems = files.map((file) => getStem(file).slice(prefixLength));
  const names = tryRead(() => nameDirectoryChannels(stems, files.map(openImage))) ?? stems;
  return { image, channelFiles: new Map(names.map((name, index) => [name, files[index]])) };
}

/**
 * Returns the images that the channel `files` of `directory` form. They form several if each name starts with the name
 * of a mask, as in `E34_CD3.tif`. Otherwise they form one, whose files are listed explicitly if the directory also
 * contains masks, or if their names are prefixed with the directory's name.
 */
function createDirectorySources(directory: string, files: readonly string[], masks: readonly string[]): ImageSource[] {
  const maskKeys = new Set(masks.map((mask) => getSampleKey([getStem(mask)])).filter(Boolean));
  const filesByPrefix = Map.groupBy(files, (file) => {
    const prefixes = Array.from(getStem(file).matchAll(/[_ .-](?=.)/g), ({ index, input }) => input.slice(0, index));
    return prefixes.findLast((prefix) => prefix === basename(directory) || maskKeys.has(getSampleKey([prefix]))) ?? "";
  });
  if (!filesByPrefix.has("")) {
    return Array.from(filesByPrefix, ([prefix, channels]) =>
      createChannelSource(filesByPrefix.size > 1 ? join(directory, prefix) : directory, channels, prefix.length + 1),
    );
  }
  const isExact =
    listDirectoryEntries(directory).filter(
      (path) => TIFF_EXTENSION_PATTERN.test(path) && !basename(path).startsWith("."),
    ).length === files.length;
  return [isExact ? { image: directory } : createChannelSource(directory, files, 0)];
}

/** Separates `files` into images and masks, from their paths, their channel counts and, if necessary, their pixels. */
function classifyFiles(directory: string, files: readonly string[]): { images: ImageSource[]; masks: string[] } {
  const inferKind = (path: string) => inferKindFromPath(relative(directory, path));
  const namedMasks = files.filter((file) => inferKind(file) === "mask");
  const otherFiles = files.filter((file) => inferKind(file) !== "mask");
  const labelImages = findMasksByContent(otherFiles, namedMasks.length > 0 ? 0 : PROBED_FILE_COUNT);
  const masks = [...namedMasks, ...(labelImages.length < otherFiles.length ? labelImages : [])];
  const maskSet = new Set(masks);
  const { stacks, planes } = partitionByChannelCount(files.filter((file) => !maskSet.has(file)));
  const createMatcher = (paths: readonly string[]) => new MaskMatcher(new SampleIndex(directory, toSources(paths)));
  const candidateIndex = new SampleIndex(
    directory,
    toSources([...stacks, ...planes.keys()].filter((path) => path !== directory)),
  );
  const findNamedSamples = (file: string) =>
    candidateIndex.findMatches(tokenizeName(getStem(file)).map((text) => ({ text, level: 0 })));
  const unclaimedMasks = masks.filter((mask) => findNamedSamples(mask).length === 0);
  const images = toSources(stacks);
  const isolatedPlanes: string[] = [];
  const cycleParents = new Set<string>();
  for (const [parent, planeFiles] of planes) {
    const namesOtherSample = (file: string) => findNamedSamples(file).some(({ sample }) => sample.image !== parent);
    const maskedPlanes = new Set(
      createMatcher(planeFiles)
        .matchByName(unclaimedMasks)
        .map(({ sample }) => sample.image),
    );
    const channels = planeFiles.filter((file) => TIFF_EXTENSION_PATTERN.test(file));
    if (
      inferKind(planeFiles[0]) !== "image" &&
      isTrueForMajority(planeFiles, namesOtherSample) &&
      !hasIntensities(planeFiles[0])
    )
      masks.push(...planeFiles);
    else if (isTrueForMajority(planeFiles, (file) => maskedPlanes.has(file))) images.push(...toSources(planeFiles));
    else if (parent !== directory && CYCLE_DIRECTORY_PATTERN.test(basename(parent))) cycleParents.add(dirname(parent));
    else if (channels.length > 1 && !stacks.some((stack) => dirname(stack) === parent))
      images.push(...createDirectorySources(parent, channels, masks));
    else isolatedPlanes.push(...planeFiles);
  }
  for (const parent of cycleParents) {
    // The reader combines cycle directories only if their parent has no TIFF file of its own, such as a mask.
    const cycleFiles = [...planes].flatMap(([cycle, paths]) => (dirname(cycle) === parent ? paths : []));
    const hasOwnTiff = files.some((file) => dirname(file) === parent && TIFF_EXTENSION_PATTERN.test(file));
    images.push(hasOwnTiff ? createChannelSource(parent, cycleFiles, 0) : { image: parent });
  }
  // If there are other images, an isolated single-channel file is a mask or an auxiliary output.
  if (images.length === 0) return { images: toSources(isolatedPlanes), masks };
  return { images, masks: [...masks, ...isolatedPlanes.filter(hasCellLabels)] };
}

/** Pairs the images and masks of a SpatialData store, or of a directory that follows no known tool's layout. */
export function detectGenericLayout(directory: string): ProjectLayout {
  const isStore = isZarrDirectory(directory);
  const listElements = (group: string) => listDirectoryEntries(join(directory, group)).filter(isDirectory);
  const isSpatialData = isStore && listElements("images").length > 0;
  const { images, masks } = isSpatialData
    ? { images: toSources(listElements("images")), masks: listElements("labels") }
    : classifyFiles(directory, expandContainerFiles(isStore ? [directory] : listCandidateFiles(directory)));
  return {
    kind: isSpatialData ? "a SpatialData store" : "a directory of images",
    ...pairMasksWithImages(directory, images, masks),
    panelFile: findSheet(directory, "panel", "markers"),
    tables: isSpatialData ? ["tables", "table"].flatMap(listElements) : [],
  };
}
