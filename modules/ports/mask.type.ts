import { defineType, InputError } from "../../engine/module/index.ts";
import type { Mask } from "../data/mask.ts";
import { type MaskRepairs, repairMask } from "../data/mask-repair.ts";
import { validateMask } from "../data/validate-mask.ts";
import { detectFormatAndOpen } from "../io/file-format.ts";
import { GEOJSON_MASK_FORMAT } from "../io/masks/geojson.ts";
import { ROI_MASK_FORMAT } from "../io/masks/imagej-roi.ts";
import { NPY_MASK_FORMAT } from "../io/masks/npy.ts";
import { ZIP_MASK_FORMAT } from "../io/masks/zip.ts";
import { PathFragment } from "../io/path-fragment.ts";
import { PNG_MASK_FORMAT } from "../io/png.ts";
import { TIFF_MASK_FORMAT, writeTiffMask } from "../io/tiff/mask.ts";
import { ZARR_MASK_FORMAT } from "../io/zarr/open.ts";
import { type MaskSketch, sketchMask } from "./mask-sketch.ts";

const MASK_FORMATS = [
  TIFF_MASK_FORMAT,
  PNG_MASK_FORMAT,
  ZARR_MASK_FORMAT,
  NPY_MASK_FORMAT,
  ZIP_MASK_FORMAT,
  ROI_MASK_FORMAT,
  GEOJSON_MASK_FORMAT,
];

const ADJUSTMENT_SETTINGS = ["background", "max_area", "relabel", "pixel_size"];

/** Returns whether the `#` fragment of `fullPath` has a setting that applies only to masks. */
export function hasMaskSetting(fullPath: string): boolean {
  const fragment = new PathFragment(fullPath);
  return [...ADJUSTMENT_SETTINGS, "objects"].some((name) => fragment.takeValue(name) !== undefined);
}

function takeRepairs(fragment: PathFragment): MaskRepairs {
  const background = fragment.takeValue("background") ?? "0";
  const maxArea = fragment.takeValue("max_area");
  const relabel = fragment.takeValue("relabel")?.toLowerCase() ?? "false";
  if (!/^\d+$/.test(background)) throw new InputError(`${fragment.fullPath}: "background" must be a label, such as 1.`);
  if (maxArea !== undefined && !/^[1-9]\d*$/.test(maxArea))
    throw new InputError(`${fragment.fullPath}: "max_area" must be a number of pixels, such as 5000.`);
  if (relabel !== "true" && relabel !== "false")
    throw new InputError(`${fragment.fullPath}: "relabel" must be true or false.`);
  return {
    background: Number(background),
    maxArea: maxArea ? Number(maxArea) : undefined,
    relabel: relabel === "true",
  };
}

function openAndRepair(format: (typeof MASK_FORMATS)[number], path: string, fragment: PathFragment): Mask {
  const repairs = takeRepairs(fragment);
  const labels = format.open(path, fragment);
  try {
    return repairMask(labels, repairs);
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${fragment.fullPath}: ${error.message}`) : error;
  }
}

/**
 * Reads a mask in any supported format, which is detected from the file's content. Removes stray fragments, and applies
 * the repairs that the `#` fragment of `fullPath` requests.
 */
export function readMask(fullPath: string): Mask {
  const formats = MASK_FORMATS.map((format) => ({
    ...format,
    open: (path: string, fragment: PathFragment) => openAndRepair(format, path, fragment),
  }));
  return detectFormatAndOpen(formats, fullPath, "a mask");
}

/**
 * The port type of `Mask` values. It reads TIFF, PNG, OME-Zarr, .npy, sparse .npz, ImageJ ROIs and GeoJSON, and writes
 * TIFF. Its sketch has the dimensions, an upper bound on the number of cells, and any validation error.
 */
export const mask = defineType<Mask, MaskSketch>({
  name: "mask",
  summary:
    "Cell outlines: a label image as TIFF, PNG, OME-Zarr, NumPy .npy, Cellpose _seg.npy or SciPy sparse .npz; ImageJ ROIs; or GeoJSON.",
  containers: true,
  adjustmentSettings: ADJUSTMENT_SETTINGS,
  sketch: sketchMask,
  read: readMask,
  listNotes: ({ notes = [] }) => notes,
  write: { ".tiff": writeTiffMask, ".tif": writeTiffMask },
  validate: validateMask,
});
