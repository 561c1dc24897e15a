import { join } from "node:path";
import { InputError } from "../../../engine/module/index.ts";
import { toMicrometers } from "../units.ts";
import { parseZarrArray, type ZarrArray } from "./array.ts";
import { getJsonField, readZarrNode, toJsonArray, type ZarrNode } from "./metadata.ts";

/** The fixed axes of OME-Zarr before version 0.3. */
const LEGACY_AXES = ["t", "c", "z", "y", "x"];

/** A full-resolution array with its OME metadata. */
export interface ZarrImageMetadata {
  readonly array: ZarrArray;
  /** Lowercase axis names, or an empty list if the axes are unnamed. */
  readonly axes: readonly string[];
  readonly names: readonly string[];
  readonly pixelSize?: number;
  /** One function for each pyramid level after the first, which parses that level. */
  readonly levelReaders?: readonly (() => ZarrArray)[];
}

const getAxisKey = (axis: unknown) =>
  getJsonField(axis, "type") === "channel" ? "c" : String(getJsonField(axis, "name") ?? axis).toLowerCase();

export function parseArrayNode({ directory, array, attributes }: ZarrNode): ZarrImageMetadata {
  if (!array)
    throw new InputError(
      `${directory} should contain the pixels, but is missing or is not a Zarr array. Copy it again.`,
    );
  const axes = toJsonArray(
    getJsonField(array.json, "dimension_names") ?? getJsonField(attributes, "_ARRAY_DIMENSIONS"),
  ).map(getAxisKey);
  return { array: parseZarrArray(directory, array.format, array.json), axes, names: [] };
}

function parseDataset(directory: string, dataset: unknown): ZarrImageMetadata {
  const path = getJsonField(dataset, "path");
  // The cache key covers only the files in `directory`, so the dataset path must not point outside it.
  if (typeof path !== "string" || !/^[\w ./-]{1,200}$/.test(path) || path.split("/").includes("..")) {
    throw new InputError(`${directory} is damaged: it declares ${JSON.stringify(path)} as the path of its pixels.`);
  }
  return parseArrayNode(readZarrNode(join(directory, path)));
}

const listTransformations = (owner: unknown) => toJsonArray(getJsonField(owner, "coordinateTransformations"));

/** Returns the factor along `axis` of the scale among `transformations` or in a sequence among them. */
function getAxisScale(transformations: readonly unknown[], axis: number): number | undefined {
  const scale = transformations
    .flatMap((transformation) => [transformation, ...toJsonArray(getJsonField(transformation, "transformations"))])
    .find((transformation) => getJsonField(transformation, "type") === "scale");
  return scale === undefined ? undefined : Number(getJsonField(scale, "scale", axis));
}

/**
 * Returns the axes of a multiscales `image`. From version 0.6, they belong to the coordinate system that is the output
 * of the transformation of `dataset`. Prereleases of 0.6 reference that system by a string instead of an object.
 */
function findAxisSpecs(image: unknown, dataset: unknown): unknown {
  const systems = toJsonArray(getJsonField(image, "coordinateSystems"));
  const output = getJsonField(listTransformations(dataset), 0, "output");
  const system = systems.find(
    (candidate) => getJsonField(candidate, "name") === (getJsonField(output, "name") ?? output),
  );
  return getJsonField(system, "axes") ?? getJsonField(image, "axes") ?? getJsonField(systems.at(-1), "axes");
}

function listChannelNames(attributes: unknown, image: unknown): string[] {
  // The last two locations are those of older SpatialData stores, which use numbers as the labels of unnamed channels.
  const channels =
    getJsonField(attributes, "omero", "channels") ??
    getJsonField(image, "metadata", "omero", "channels") ??
    getJsonField(attributes, "channels_metadata", "channels");
  return toJsonArray(channels)
    .map((channel) => getJsonField(channel, "label"))
    .map((label) => (typeof label === "string" ? label : ""));
}

/** Parses the highest-resolution dataset of a multiscales image, which is listed first. */
export function parseMultiscales({ directory, attributes }: ZarrNode): ZarrImageMetadata {
  const image = getJsonField(attributes, "multiscales", 0);
  const [dataset, ...coarseDatasets] = toJsonArray(getJsonField(image, "datasets"));
  const { array, axes: arrayAxes } = parseDataset(directory, dataset);
  const axisSpecs = toJsonArray(
    findAxisSpecs(image, dataset) ?? (arrayAxes.length > 0 ? arrayAxes : LEGACY_AXES.slice(-array.shape.length)),
  );
  const axes = axisSpecs.map(getAxisKey);
  const xAxis = axes.includes("x") ? axes.indexOf("x") : axes.length - 1;
  // A transformation of the image that has an output maps to another coordinate system, whose units may differ.
  const sharedTransformations = listTransformations(image).filter((entry) => !getJsonField(entry, "output"));
  const length =
    (getAxisScale(listTransformations(dataset), xAxis) ?? 0) * (getAxisScale(sharedTransformations, xAxis) ?? 1);
  return {
    array,
    axes,
    names: listChannelNames(attributes, image),
    pixelSize: toMicrometers(length, String(getJsonField(axisSpecs[xAxis], "unit"))),
    levelReaders: coarseDatasets.map((coarseDataset) => () => parseDataset(directory, coarseDataset).array),
  };
}
