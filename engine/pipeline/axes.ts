import { type Diagnostics, SourceError } from "../common/diagnostics.ts";
import { formatInteger } from "../common/format.ts";
import { PIPELINE_LIMITS } from "./limits.ts";
import type { Axis, DistinctColumn } from "./model.ts";
import {
  createScalarNode,
  type DataNode,
  getNodeEntries,
  getNodeItems,
  getNodeMember,
  getSourceText,
  isNullNode,
  type MapEntry,
  type ScalarNode,
} from "./node.ts";
import { resolveExistingPath } from "./paths.ts";
import { openInlineRows, openSheet } from "./sheet.ts";

/** Evaluates a node that may refer to params. */
type ConstantEvaluator = (node: DataNode) => DataNode;
type AxisColumns = Pick<Axis, "sheet" | "readColumn" | "readOtherColumns">;

/** Creates an axis from its declaration, which has a list of values, a count, or rows. */
export function defineAxis(
  name: string,
  { keyLocation, value }: MapEntry<DataNode>,
  order: number,
  evaluateConstant: ConstantEvaluator,
  diagnostics: Diagnostics,
): Axis {
  const isDeclaration = value.kind === "map" && !value.definitionName;
  const [valueList, count, rows] = isDeclaration
    ? ["values", "count", "rows"].map((key) => getNodeMember(value, key))
    : [value];
  if ([valueList, count, rows].filter(Boolean).length !== 1) {
    throw new SourceError(value.location, `axis "${name}" needs exactly one of "values", "count" and "rows".`);
  }
  const key = getSourceText(getNodeMember(value, "key") ?? createScalarNode(name, keyLocation));
  const { sheet, readColumn, readOtherColumns } = rows
    ? createAxisColumns(name, value, key, evaluateConstant, diagnostics)
    : ({} as AxisColumns);
  const values =
    readColumn?.(key, keyLocation) ??
    (count
      ? createSequenceValues(name, evaluateConstant(count))
      : parseListedValues(name, evaluateConstant(valueList as DataNode)));

  const indices = new Map<string, number>();
  for (const [index, axisValue] of values.entries()) {
    if (axisValue.value !== null && indices.has(String(axisValue.value)))
      diagnostics.add(axisValue.location, `axis "${name}" has "${axisValue.value}" twice.`);
    indices.set(String(axisValue.value), index);
  }
  const column = getNodeMember(value, "column");
  return {
    name,
    column: column ? getSourceText(column) : name,
    order,
    location: keyLocation,
    values,
    indexByValue: indices,
    sheet,
    readColumn,
    readOtherColumns,
    distinctColumns: readColumn && listDistinctColumns(value, values, readColumn, evaluateConstant),
  };
}

/** Returns the names in `list`. An item that refers to a param may expand to several names. */
function evaluateNames(list: DataNode | undefined, evaluateConstant: ConstantEvaluator): string[] {
  return getNodeItems(list)
    .flatMap((item) => getNodeItems(evaluateConstant(item)))
    .map(getSourceText);
}

const getParamName = (reference: DataNode) => /^\$params\.(\w+)$/.exec(getSourceText(reference))?.[1];

/** Returns the file columns that the `distinct` setting of `axis` covers. `keys` has the key of each row. */
function listDistinctColumns(
  axis: DataNode,
  keys: readonly ScalarNode[],
  readColumn: NonNullable<Axis["readColumn"]>,
  evaluateConstant: ConstantEvaluator,
): DistinctColumn[] {
  const setting = getNodeMember(axis, "distinct");
  if (!setting) return [];
  const exemptions = getNodeMember(setting, "except");
  const exemptNames = evaluateNames(exemptions, evaluateConstant);
  const uniformNames = evaluateNames(getNodeMember(setting, "uniform"), evaluateConstant);
  const exemptionParam = getNodeItems(exemptions).map(getParamName).find(Boolean);
  return evaluateNames(getNodeMember(axis, "files"), evaluateConstant)
    .filter((name) => !exemptNames.includes(name))
    .map((name) => {
      const rows = readColumn(name, setting.location).flatMap((file, row) =>
        file.value === null ? [] : { key: getSourceText(keys[row]), file },
      );
      return { name, rows, mayBeUniform: uniformNames.includes(name), exemptionParam };
    });
}

function createSequenceValues(name: string, count: DataNode): ScalarNode[] {
  const length = count.kind === "scalar" ? count.value : undefined;
  if (typeof length !== "number" || !Number.isInteger(length) || length < 1 || length > PIPELINE_LIMITS.tasks) {
    throw new SourceError(
      count.location,
      `the count of axis "${name}" must be an integer from 1 to ${formatInteger(PIPELINE_LIMITS.tasks)}, not ${getSourceText(count)}.`,
    );
  }
  return Array.from({ length }, (_, index) => createScalarNode(index + 1, count.location));
}

/** Returns the scalars in `list`. An empty list is valid: steps that vary along the axis then have no tasks. */
function parseListedValues(name: string, list: DataNode): ScalarNode[] {
  return getNodeItems(list).map((item) => {
    if (item.kind === "scalar" && item.value !== null) return item;
    throw new SourceError(
      item.location,
      `each value of axis "${name}" must be a number or a string. To vary a structured value, look it up in a map with "pick".`,
    );
  });
}

function createAxisColumns(
  name: string,
  axis: DataNode,
  key: string,
  evaluateConstant: ConstantEvaluator,
  diagnostics: Diagnostics,
): AxisColumns {
  const source = evaluateConstant(getNodeMember(axis, "rows") as DataNode);
  const getColumnNames = (setting: string) => evaluateNames(getNodeMember(axis, setting), evaluateConstant);
  const synonymLists = getNodeEntries(getNodeMember(axis, "synonyms"));
  const paramByColumn = new Map(
    getNodeItems(getNodeMember(axis, "files")).flatMap((item) => {
      const param = getParamName(item);
      return param ? getNodeItems(evaluateConstant(item)).map((column) => [getSourceText(column), param] as const) : [];
    }),
  );
  const settings = {
    key,
    files: getColumnNames("files"),
    optional: getColumnNames("optional"),
    synonyms: new Map(
      Array.from(synonymLists, ([column, { value }]) => [column, evaluateNames(value, evaluateConstant)]),
    ),
    paramByColumn,
  };
  if (source.kind === "scalar" && source.value !== null) {
    const sheet = resolveExistingPath(source, "file");
    return { sheet, ...openSheet(sheet, settings, diagnostics) };
  }
  const condition = getNodeMember(axis, "default_unless");
  const usesDefault = isNullNode(source) && (!condition || isNullNode(evaluateConstant(condition)));
  const rows = getNodeItems(usesDefault ? getNodeMember(axis, "default") : source);
  for (const row of rows) {
    const rowKey = getNodeMember(row, key);
    if (!rowKey || isNullNode(rowKey))
      throw new SourceError(row.location, `each row of axis "${name}" needs "${key}".`);
  }
  return openInlineRows(rows, settings);
}
