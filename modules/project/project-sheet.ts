import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { findColumn, readDelimited, splitPart } from "../../engine/module/index.ts";
import { readTextColumn } from "../../engine/tabular/decimal-marks.ts";
import { unescapeFormula } from "../../engine/tabular/escape-formula.ts";
import { isColumnSpelling } from "../../engine/tabular/match-column.ts";
import { findSheet } from "./files.ts";
import { stripImageExtension } from "./path-tokens.ts";
import type { Sample, SamplePairing, Segmentation } from "./project.ts";

const FILE_COLUMNS = ["image", "mask", "nuclei", "reference"];
/** The file columns of the built-in pipelines that are neither images nor segmentations. */
const OTHER_FILE_COLUMNS = [
  ...["annotations", "training_mask", "mem", "epi", "str", "tum"],
  ...["exclude", "table", "marker_table", "label_table"],
];
const METADATA_COLUMNS = ["sample", "patient", "group", "area_mm2"];

/** The content of the `samples.csv` in a project's directory. */
export interface ProjectSheet {
  /** The fields of each sample that are not paths, keyed by sample name and then by column name. */
  readonly metadata: ReadonlyMap<string, Record<string, string>>;
  /** The existing files that are neither images nor masks, keyed by sample name and then by column name. */
  readonly files: ReadonlyMap<string, Record<string, string>>;
  /** The listed samples. The array is empty unless the sheet has an existing image for each. */
  readonly samples: readonly Sample[];
  /** The listed masks by column, starting with the `mask` column. */
  readonly segmentations: readonly Segmentation[];
}

/** Returns `header` with each unambiguous spelling of a standard column replaced by the standard name. */
function standardizeHeader(header: readonly string[]): string[] {
  const names = [...header];
  for (const name of [...METADATA_COLUMNS, ...FILE_COLUMNS]) {
    const spellings = header.filter((candidate) => isColumnSpelling(candidate, name, FILE_COLUMNS.includes(name)));
    const index = findColumn(header, spellings.length === 1 ? spellings[0] : name);
    if (index >= 0) names[index] = name;
  }
  return names;
}

/** Reads the sample sheet in `directory`. The result is empty if there is no sheet, or if it names no samples. */
export function readProjectSheet(directory: string): ProjectSheet {
  const file = findSheet(directory, "samples");
  const table = file && readDelimited(file, { expect: [...METADATA_COLUMNS, ...FILE_COLUMNS] });
  const header = standardizeHeader(table ? table.header : []);
  if (!table || !header.includes("sample"))
    return { metadata: new Map(), files: new Map(), samples: [], segmentations: [] };
  const getColumn = (name: string) =>
    table.rows.map(({ fields }) => unescapeFormula(fields[header.indexOf(name)] ?? ""));
  const sampleNames = getColumn("sample");
  const getPaths = (name: string) =>
    new Map(
      getColumn(name).flatMap((text, row) =>
        text ? [[sampleNames[row], resolve(directory, text.replaceAll("\\", "/"))] as const] : [],
      ),
    );
  const exists = (address: string) => existsSync(splitPart(address).path);
  const isFileColumn = (name: string) =>
    FILE_COLUMNS.includes(name) ||
    (OTHER_FILE_COLUMNS.includes(name) && getPaths(name).values().some(exists)) ||
    (!METADATA_COLUMNS.includes(name) && getColumn(name).some((text) => stripImageExtension(text) !== text));

  // Numbers are written again to a comma-separated file, which requires decimal points.
  const readMetadata = (name: string) =>
    name === "patient" || name === "group" ? getColumn(name) : readTextColumn(file, table, header.indexOf(name));
  const metadataColumns = header
    .filter((name) => name && name !== "sample" && !isFileColumn(name))
    .map((name) => [name, readMetadata(name)] as const);
  const images = [...getPaths("image")];
  const hasAllImages = images.length === sampleNames.length && images.every(([, image]) => exists(image));
  const otherPaths = OTHER_FILE_COLUMNS.map((name) => [name, getPaths(name)] as const);
  const listOtherFiles = (sample: string) =>
    otherPaths.flatMap(([name, paths]) => {
      const path = paths.get(sample);
      return path && exists(path) ? [[name, path]] : [];
    });
  return {
    files: new Map(sampleNames.map((sample) => [sample, Object.fromEntries(listOtherFiles(sample))])),
    metadata: new Map(
      sampleNames.map((sample, row) => [
        sample,
        Object.fromEntries(metadataColumns.map(([name, fields]) => [name, fields[row]])),
      ]),
    ),
    samples: hasAllImages ? images.map(([name, image]) => ({ name, image })) : [],
    segmentations: [...new Set(["mask", ...header.filter((name) => name !== "image" && isFileColumn(name))])]
      .map((name) => ({ name, masks: new Map([...getPaths(name)].filter(([, mask]) => exists(mask))) }))
      .filter(({ name, masks }) => masks.size > 0 && !OTHER_FILE_COLUMNS.includes(name)),
  };
}

/** Adds the sheet's other files to their samples, and removes them from the masks that were detected. */
export function attachSheetFiles(
  { samples, segmentations, unmatched }: SamplePairing,
  { files }: ProjectSheet,
): SamplePairing {
  const listedPaths = new Set([...files.values()].flatMap(Object.values));
  return {
    samples: samples.map((sample) => {
      const sampleFiles = { ...sample.files, ...files.get(sample.name) };
      return Object.keys(sampleFiles).length > 0 ? { ...sample, files: sampleFiles } : sample;
    }),
    segmentations: segmentations.filter(
      ({ name, masks }) => name === "listed" || !masks.values().every((mask) => listedPaths.has(mask)),
    ),
    unmatched: unmatched.filter((mask) => !listedPaths.has(mask)),
  };
}

/**
 * Returns the pairing that `sheet` lists, which overrides the `detected` one. If the two agree, returns the detected
 * pairing, which may have more segmentations, with the sheet's masks first.
 */
export function applyProjectSheet(detected: SamplePairing, { samples, segmentations }: ProjectSheet): SamplePairing {
  if (samples.length === 0) return detected;
  const detectedByImage = new Map(detected.samples.map((sample) => [sample.image, sample]));
  const listedMasks = segmentations.find(({ name }) => name === "mask")?.masks ?? [];
  const main = detected.segmentations.find(({ masks }) =>
    [...listedMasks].every(([name, mask]) => masks.get(name) === mask),
  );
  if (main && samples.every(({ name, image }) => detectedByImage.get(image)?.name === name))
    return { ...detected, segmentations: [...new Set([main, ...detected.segmentations])] };
  const renameSamples = ({ name, masks }: Segmentation): Segmentation => {
    const entries = samples.map(
      ({ name, image }) => [name, masks.get(detectedByImage.get(image)?.name ?? "")] as const,
    );
    return { name, masks: new Map(entries.flatMap(([sample, mask]) => (mask ? [[sample, mask]] : []))) };
  };
  return {
    samples: samples.map((sample) => ({ ...detectedByImage.get(sample.image), ...sample })),
    segmentations:
      segmentations.length > 0
        ? segmentations.map(({ name, masks }) => ({ name: name === "mask" ? "listed" : name, masks }))
        : detected.segmentations.map(renameSamples).filter(({ masks }) => masks.size > 0),
    unmatched: [],
  };
}
