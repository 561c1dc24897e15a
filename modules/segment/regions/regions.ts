import { InputError } from "../../../engine/module/index.ts";
import type { Image } from "../../data/image.ts";
import type { PixelScale } from "../../data/pixel-scale.ts";
import { fillHoles, removeSmallComponents } from "../../morphology/components.ts";
import { computeClosing, computeOpening, dilate, erode } from "../../morphology/disk.ts";
import { filterLabelsByOverlap, renumberLabels } from "../../morphology/labels.ts";
import { applyThreshold } from "../../morphology/levels.ts";
import { countForeground, invertPlane } from "../../morphology/plane.ts";
import { readProbabilityMap } from "../planes.ts";
import { findMembranes } from "./membrane.ts";
import { findNuclei } from "./nuclei.ts";
import { findFocusedRegion, removeUnstainedNuclei } from "./stain-checks.ts";

/**
 * Thresholds an epithelium or tumor probability map, and smooths it with MIRIAM's sequence of morphological operations.
 */
function smoothRegion(probability: Uint8Array, threshold: number, width: number, scale: PixelScale): Uint8Array {
  const bindRadius = (operation: typeof dilate, radius: number) => (region: Uint8Array) =>
    operation(region, width, scale.length(radius));
  const operations = [
    (region: Uint8Array) => removeSmallComponents(region, width, scale.area(500), 8),
    bindRadius(computeOpening, 5),
    bindRadius(erode, 3),
    bindRadius(computeClosing, 7),
    bindRadius(erode, 3),
    (region: Uint8Array) => fillHoles(region, width, scale.area(1000)),
    bindRadius(computeOpening, 3),
    bindRadius(computeClosing, 3),
    bindRadius(dilate, 4),
  ];
  return operations.reduce((region, operation) => operation(region), applyThreshold(probability, 255 * threshold));
}

const BACKGROUND_THRESHOLD = 0.5;
const MIN_GAP_AREA = 30;

/**
 * Returns the complement of the thresholded `background` map. The result is not smoothed, because `smoothRegion` would
 * remove isolated lymphocytes.
 */
function findTissueRegion(background: Uint8Array, width: number, scale: PixelScale): Uint8Array {
  return invertPlane(
    removeSmallComponents(applyThreshold(background, 255 * BACKGROUND_THRESHOLD), width, scale.area(MIN_GAP_AREA)),
  );
}

interface RegionSettings {
  readonly membrane_threshold: number;
  readonly nucleus_threshold: number;
  readonly epithelium_threshold: number;
  readonly tumour_threshold: number;
  readonly split_nuclei: boolean;
}

interface Regions {
  readonly nuclei: Uint32Array;
  readonly membrane: Uint8Array;
  readonly limit: Uint8Array;
  readonly tumour: Uint8Array;
}

/**
 * Derives the regions from the probability `maps`. If a nuclear `stain` is given, unstained and blurred nuclei are
 * removed.
 */
export function findRegions(maps: Image, scale: PixelScale, settings: RegionSettings, stain?: Uint8Array): Regions {
  const { width, height } = maps;
  const limit = findLimit(maps, scale, settings);
  return {
    nuclei: findNucleiInLimit(limit, maps, scale, settings, stain),
    membrane: findMembranes(readProbabilityMap(maps, "membrane"), 255 * settings.membrane_threshold, width, scale),
    limit,
    tumour: maps.channels.includes("tumour")
      ? smoothRegion(readProbabilityMap(maps, "tumour"), settings.tumour_threshold, width, scale)
      : new Uint8Array(width * height),
  };
}

function findLimit(maps: Image, scale: PixelScale, { epithelium_threshold }: RegionSettings): Uint8Array {
  if (maps.channels.includes("epithelium")) {
    const epithelium = smoothRegion(readProbabilityMap(maps, "epithelium"), epithelium_threshold, maps.width, scale);
    if (countForeground(epithelium) > 0) return epithelium;
    throw new InputError(
      `No epithelium was found: no area of a few cells has a probability over ${epithelium_threshold}. Exclude this ` +
        'sample, check "pixel_size", or classify its pixels with no epithelium class to segment all its tissue.',
    );
  }
  if (maps.channels.includes("background"))
    return findTissueRegion(readProbabilityMap(maps, "background"), maps.width, scale);
  return new Uint8Array(maps.width * maps.height).fill(1);
}

function findNucleiInLimit(
  limit: Uint8Array,
  maps: Image,
  scale: PixelScale,
  settings: RegionSettings,
  stain?: Uint8Array,
): Uint32Array {
  const { nucleus_threshold: threshold, split_nuclei: shouldSplit } = settings;
  const nuclei = findNuclei(maps, scale, { mapName: "nucleus", threshold, shouldSplit });
  if (countForeground(nuclei) === 0) {
    throw new InputError(
      `No nuclei were found: no area 1.5 µm wide has a probability over ${threshold}. Check the panel's nuclear ` +
        'channel, the annotations and "pixel_size", or exclude this sample.',
    );
  }
  if (stain) {
    removeUnstainedNuclei(nuclei, stain, maps.width, scale);
    filterLabelsByOverlap(nuclei, findFocusedRegion(stain, nuclei, maps.width, scale), 0);
  }
  if (countForeground(filterLabelsByOverlap(nuclei, limit, 0.5)) > 0) return renumberLabels(nuclei);
  const region = maps.channels.includes("epithelium") ? "epithelium" : "tissue";
  throw new InputError(`No sharp nuclei lie in the ${region}. Check the pixel classes, or exclude this sample.`);
}
