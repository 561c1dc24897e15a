import type { Column } from "../../data/table.ts";
import { tokenizeColumnName } from "../../io/tables/column-names.ts";

/**
 * What a column's values mean, which determines how they are compared.
 * - `measurement`: numbers, whose mean is meaningful.
 * - `cluster`: arbitrary numbers of groups, which another run may assign differently.
 * - `category`: names of groups, such as cell types.
 * - `identifier`: numbers that refer to something, such as a neighboring cell.
 */
export type ColumnKind = "measurement" | "cluster" | "category" | "identifier";

const CLUSTER_METHOD_PATTERN = /^(leiden|louvain|kmeans|phenograph|flowsom|h?dbscan)/;
const CLUSTER_NOUN_PATTERN =
  /^(label|(meta|sub)?cluster|community|class|(cell|pheno|sub)?type|group|niche|neighbou?rhood)$/;
const IDENTIFIER_NOUN_PATTERN =
  /^(id|number|index|cell|neighbou?r|parent|sample|patient|image|fov|roi|region|batch|slide)$/;
/** Matches the words that make a name such as `leiden_size` or `n_cluster` that of a measurement. */
const QUANTITY_WORD_PATTERN = /^(n|num|count|size|cells|clusters|kept|score|share|per|of)$/;

function hasOnlyIntegers(column: Column): boolean {
  if ("codes" in column) return column.levels.some(Boolean) && column.levels.every((level) => /^(-?\d+)?$/.test(level));
  return column.values.every((value) => Number.isInteger(value) || Number.isNaN(value));
}

/**
 * Classifies a column by its type and, if all its values are integers, by its name. `areCells` states that each row is
 * a cell, where a name such as `seurat_clusters` denotes labels instead of a count.
 */
export function getColumnKind(column: Column, areCells = false): ColumnKind {
  const defaultKind = "codes" in column ? "category" : "measurement";
  if ((column.role !== "value" && column.role !== "key") || !hasOnlyIntegers(column)) return defaultKind;
  // A numeric suffix is a parameter of the clustering, as in `cluster_30`.
  const words = tokenizeColumnName(column.name).words.flatMap(
    (word) => word.replace(areCells ? /\d+$|(?<=cluster|label)s$/ : /\d+$/, "") || [],
  );
  if (defaultKind === "measurement" && words.some((word) => QUANTITY_WORD_PATTERN.test(word))) return defaultKind;
  const lastWord = words.at(-1) ?? "";
  const noun = /^(id|number|index)$/.test(lastWord) ? (words.at(-2) ?? lastWord) : lastWord;
  if (CLUSTER_NOUN_PATTERN.test(noun) || CLUSTER_METHOD_PATTERN.test(words.join(""))) return "cluster";
  if (IDENTIFIER_NOUN_PATTERN.test(lastWord)) return "identifier";
  // `join-cells` stores cluster numbers as text, under any name.
  return defaultKind === "category" ? "cluster" : defaultKind;
}
