import { isAbsolute, relative, sep } from "node:path";
import { findColumn, InputError, suggest } from "../../../engine/module/index.ts";
import { isNuclearName } from "../path-tokens.ts";
import type { Project, Sample, Segmentation } from "../project.ts";

/** The samples and segmentations that the sample sheet lists. */
export interface MaskSelection {
  /** The samples that have a mask in `main`, or all samples if there is no segmentation. */
  readonly samples: readonly Sample[];
  readonly main?: Segmentation;
  /**
   * The whole-cell segmentations that have a mask for every element of `samples`. The array is empty if there are fewer
   * than two.
   */
  readonly compared: readonly Segmentation[];
  readonly nuclei?: Segmentation;
  readonly reference?: Segmentation;
}

/**
 * Selects the samples and segmentations for the sample sheet. The main segmentation is the one named `requestedName`,
 * or else the whole-cell segmentation with masks for the most samples.
 */
export function selectSegmentations(
  { samples: allSamples, segmentations }: Project,
  requestedName?: string,
): MaskSelection {
  const reference = segmentations.find(({ name }) => name === "reference");
  const wholeCellSegmentations = segmentations.filter(
    (segmentation) => !isNuclearName(segmentation.name) && segmentation !== reference,
  );
  const main = requestedName
    ? segmentations.find(({ name }) => name === requestedName)
    : (wholeCellSegmentations[0] ?? segmentations[0]);
  if (requestedName && !main) {
    const names = segmentations.map(({ name }) => name);
    throw new InputError(`There are no masks called "${requestedName}". ${suggest(requestedName, names)}`);
  }
  const samples = allSamples.filter(({ name }) => !main || main.masks.has(name));
  const complete = wholeCellSegmentations.filter(({ masks }) => samples.every(({ name }) => masks.has(name)));
  const nuclear = segmentations.filter((segmentation) => segmentation !== main && isNuclearName(segmentation.name));
  const nuclei = nuclear.find(({ name }) => main && name.startsWith(main.name)) ?? nuclear[0];
  return { samples, main, compared: complete.length > 1 ? complete : [], nuclei, reference };
}

/**
 * Returns `path` relative to `directory`, so that both can be moved together. Returns `path` unchanged if the relative
 * path would ascend three or more directory levels.
 */
export function formatSheetPath(directory: string, path: string | undefined): string {
  if (path === undefined) return "";
  const relativePath = relative(directory, path).replaceAll(sep, "/");
  if (isAbsolute(relativePath) || relativePath.startsWith("../../../")) return path;
  // The "./" prefix stops a spreadsheet from parsing a name such as "=a.tif" as a formula.
  return /^[\w.]/.test(relativePath) ? relativePath : `./${relativePath}`;
}

/**
 * Returns the rows of the sample sheet that will be written to `outputDirectory`. `getImagePath` returns the image path
 * to record for a sample.
 */
export function buildSheetRows(
  metadata: Project["metadata"],
  selection: MaskSelection,
  outputDirectory: string,
  getImagePath: (sample: Sample) => string,
) {
  const { samples, main, compared, nuclei, reference } = selection;
  const comparedColumns = compared.map((segmentation) => [segmentation.name, segmentation] as const);
  const masks = [...Object.entries({ mask: main, nuclei, reference }), ...comparedColumns].filter(
    ([, segmentation]) => segmentation,
  );
  const extraColumns = [...new Set(samples.flatMap(({ files = {} }) => Object.keys(files)))];
  const fileColumns = [...masks.map(([column]) => column), ...extraColumns];
  const metadataColumns = [...new Set(["patient", "group", ...Object.keys([...metadata.values()][0] ?? {})])].filter(
    (column) => findColumn(fileColumns, column) < 0,
  );
  return samples.map(
    (sample): Record<string, string> => ({
      sample: sample.name,
      ...Object.fromEntries(metadataColumns.map((column) => [column, metadata.get(sample.name)?.[column] ?? ""])),
      image: formatSheetPath(outputDirectory, getImagePath(sample)),
      ...Object.fromEntries(
        masks.map(([column, segmentation]) => [
          column,
          formatSheetPath(outputDirectory, segmentation?.masks.get(sample.name)),
        ]),
      ),
      ...Object.fromEntries(
        extraColumns.map((column) => [column, formatSheetPath(outputDirectory, sample.files?.[column])]),
      ),
    }),
  );
}
