import { formatTruncatedList } from "../../engine/common/format.ts";
import { InputError } from "../../engine/module/index.ts";
import type { PathFragment } from "./path-fragment.ts";

const MAX_LISTED_SERIES = 8;

/** One of the images in a file or directory that may contain several. */
export interface Series {
  readonly name: string;
  /** Whether the image is a pyramid level or a photograph of the slide, which is read only if the path selects it. */
  readonly isAuxiliary: boolean;
}

const isValidSelector = (name: string) => /^\w[\w .-]*$/.test(name) && !/^(Image)?\d+$/.test(name);

/**
 * Returns the text after `#` that selects each series that is not auxiliary. It is the series' name if all names are
 * distinct and valid in a path, and `series=N` otherwise.
 */
export function listSeriesSelectors(series: readonly Series[]): string[] {
  const isNamed = series.every(
    ({ name, isAuxiliary }, index) =>
      isAuxiliary || (isValidSelector(name) && series.findIndex((other) => other.name === name) === index),
  );
  return series.flatMap(({ name, isAuxiliary }, index) => (isAuxiliary ? [] : isNamed ? name : `series=${index + 1}`));
}

/**
 * Returns the index of the series that `fragment` selects by name or number, or else of the only series that is not
 * auxiliary.
 */
export function selectSeries(series: readonly Series[], fragment: PathFragment): number {
  const selector = series.length > 1 ? fragment.takeValue("series", true) : fragment.takeValue("series");
  const isSelected = ({ name, isAuxiliary }: Series, index: number) => {
    if (selector === undefined) return !isAuxiliary;
    return /^\d+$/.test(selector) ? Number(selector) === index + 1 : selector === name;
  };
  const indices = [...series.keys()].filter((index) => isSelected(series[index], index));
  if (indices.length === 1) return indices[0];
  const problem =
    selector === undefined
      ? `contains ${indices.length} images`
      : `has ${indices.length || "no"} images with the name or number "${selector}"`;
  const choices = listSeriesSelectors(series).map((text) => `#${text}`);
  throw new InputError(
    `${fragment.path} ${problem}. Select one at the end of its path: ${formatTruncatedList(choices, MAX_LISTED_SERIES)}.`,
  );
}
