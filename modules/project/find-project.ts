import { dirname, resolve } from "node:path";
import { isDirectory } from "../../engine/common/paths.ts";
import { InputError, splitPart } from "../../engine/module/index.ts";
import { CYCLE_DIRECTORY_PATTERN, TIFF_EXTENSION_PATTERN } from "../io/channel-directory.ts";
import { openImage } from "../io/open-image.ts";
import { tryRead } from "./containers.ts";
import { listImageLikePaths } from "./files.ts";
import { detectGenericLayout } from "./generic-layout.ts";
import { detectMcmicroLayout } from "./mcmicro-layout.ts";
import { probeChannel } from "./probe-channel.ts";
import type { Project, SamplePairing } from "./project.ts";
import { applyProjectSheet, attachSheetFiles, readProjectSheet } from "./project-sheet.ts";
import { detectArkLayout, detectMiriamLayout, detectSteinbockLayout } from "./tool-layouts.ts";

/** Detects a directory's layout, and returns its samples and masks. The project may have no samples. */
export function findProject(path: string): Project {
  const directory = resolve(path);
  if (!isDirectory(directory))
    throw new InputError(`${path} is not a directory. Pass the directory that contains your images and masks.`);
  const layout =
    detectSteinbockLayout(directory) ??
    detectMcmicroLayout(directory) ??
    detectArkLayout(directory) ??
    detectMiriamLayout(directory) ??
    detectGenericLayout(directory);
  const sheet = readProjectSheet(directory);
  const pairing = attachSheetFiles(applyProjectSheet(dropBinarySegmentations(selectCellPlanes(layout)), sheet), sheet);
  return { ...layout, ...pairing, directory, metadata: sheet.metadata, unused: listUnusedPaths(directory, pairing) };
}

/** Selects the plane named `cells` in each TIFF mask that has several named planes, as HuBMAP's masks do. */
function selectCellPlanes(pairing: SamplePairing): SamplePairing {
  const selectPlane = (mask: string) => {
    const planes = (TIFF_EXTENSION_PATTERN.test(mask) && tryRead(() => openImage(mask).channels)) || [];
    const index = planes.findIndex((name) => /^cells?$/i.test(name));
    return planes.length > 1 && index >= 0 ? `${mask}#plane=${index + 1}` : mask;
  };
  const segmentations = pairing.segmentations.map(({ name, masks }) => ({
    name,
    masks: new Map(Array.from(masks, ([sample, mask]) => [sample, selectPlane(mask)])),
  }));
  return { ...pairing, segmentations };
}

/** Removes the segmentations whose masks are all binary, such as tissue masks, unless there are no others. */
function dropBinarySegmentations(pairing: SamplePairing): SamplePairing {
  if (pairing.segmentations.length < 2) return pairing;
  const isBinary = (mask: string) => tryRead(() => probeChannel(openImage(mask))) === "binary";
  const segmentations = pairing.segmentations.filter(({ masks }) => ![...masks.values()].every(isBinary));
  return segmentations.length > 0 ? { ...pairing, segmentations } : pairing;
}

/** Returns the paths under `directory` that may be images or masks, and that `pairing` does not mention. */
function listUnusedPaths(directory: string, { samples, segmentations, unmatched }: SamplePairing): string[] {
  const addresses = [
    ...samples.flatMap(({ image, channelFiles, files = {} }) => [
      ...(channelFiles?.values() ?? [image]),
      ...Object.values(files),
    ]),
    ...segmentations.flatMap(({ masks }) => [...masks.values()]),
    ...unmatched,
  ];
  const usedPaths = new Set(addresses.map((address) => splitPart(address).path));
  // An element of a Zarr store is two levels below the store.
  const usedStores = new Set(addresses.map((address) => dirname(dirname(address))));
  const isChannel = (path: string) => {
    const parent = dirname(path);
    const isInCycle = CYCLE_DIRECTORY_PATTERN.test(parent.slice(dirname(parent).length + 1));
    return (
      TIFF_EXTENSION_PATTERN.test(path) && (usedPaths.has(parent) || (isInCycle && usedPaths.has(dirname(parent))))
    );
  };
  return listImageLikePaths(directory).filter(
    (path) => !usedPaths.has(path) && !usedStores.has(path) && !isChannel(path),
  );
}
