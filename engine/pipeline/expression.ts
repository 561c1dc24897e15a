import { type Diagnostics, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import type { AxisAnalyzer } from "./axis-analyzer.ts";
import type { Axis, Expression } from "./model.ts";
import {
  type DataNode,
  getNodeItems,
  getNodeMember,
  getSourceText,
  isNullNode,
  type MapEntries,
  type MapNode,
  mapNodeValues,
} from "./node.ts";

/** Resolves the names that are in scope in one pipeline file. */
export interface NameResolver {
  readonly axisAnalyzer: AxisAnalyzer;
  /** Returns the expression that `$name.suffix` refers to. */
  resolveReference(name: string, suffix: string | undefined, location: SourceLocation): Expression;
  /** Returns the axes in this file's scope that correspond to the canonical `axes`, by name. */
  getVisibleAxes(axes: readonly Axis[]): ReadonlyMap<string, Axis>;
}

const OPERATOR_KEYS: Record<string, readonly string[]> = {
  gather: ["gather", "over"],
  pick: ["pick", "at"],
  first: ["first"],
  max: ["max"],
};

const RESERVED_NAMES = ["params", "pipeline", "all", "__proto__"];

/** Returns whether `name` is valid for a step, an axis or a definition. Otherwise records an error at `location`. */
export function validateName(name: string, location: SourceLocation, diagnostics: Diagnostics): boolean {
  if (RESERVED_NAMES.includes(name))
    diagnostics.add(location, `"${name}" is a reserved word, so it can't name a step, an axis or a definition.`);
  else if (!/^[\p{L}\p{N}_][\p{L}\p{N}_-]*$/u.test(name))
    diagnostics.add(location, `the name "${name}" may contain only letters, digits, _ and -.`);
  else return true;
  return false;
}

/** Splits a reference of the form `$name.suffix`. Returns undefined if `node` is not a reference. */
export function parseReference(node: DataNode): { name: string; suffix?: string } | undefined {
  if (node.kind !== "scalar" || typeof node.value !== "string") return undefined;
  const [, name, suffix] = /^\$([^$.][^.]*)(?:\.(.*))?$/s.exec(node.value) ?? [];
  return name ? { name, suffix } : undefined;
}

/** Parses the references and operators in a YAML node. In a string, `$$` is a literal dollar sign. */
export function parseExpression(node: DataNode, resolver: NameResolver): Expression {
  if (node.kind === "list") return { ...node, items: node.items.map((item) => parseExpression(item, resolver)) };
  if (node.kind === "map") return parseMap(node, resolver);
  if (typeof node.value !== "string" || !node.value.includes("$")) return node;
  const reference = parseReference(node);
  if (reference) return resolver.resolveReference(reference.name, reference.suffix, node.location);
  return { kind: "scalar", location: node.location, value: node.value.replaceAll("$$", "$") };
}

/**
 * Returns the operator that a map denotes, if any. `first` and `max` are also plausible data keys, so each is an
 * operator only if it is the only key and its value is a list, a map or a reference.
 */
export function findOperator(node: MapNode<DataNode>): string | undefined {
  const binaryOperator = ["gather", "pick"].find((key) => node.entries.has(key));
  if (binaryOperator || node.entries.size !== 1) return binaryOperator;
  const [[key, { value }]] = node.entries;
  const isOperand =
    value.kind !== "scalar" || value.definitionName !== undefined || /^\$[^$]/.test(String(value.value));
  return isOperand && (key === "first" || key === "max") ? key : undefined;
}

function parseMap(node: MapNode<DataNode>, resolver: NameResolver): Expression {
  const operator = findOperator(node);
  if (!operator) return mapNodeValues(node, (value) => parseExpression(value, resolver));
  const { location } = node;
  const keys = OPERATOR_KEYS[operator];
  for (const [key, { keyLocation }] of node.entries) {
    if (!keys.includes(key))
      throw new SourceError(keyLocation, `"${operator}" has no key "${key}". ${suggest(key, keys)}`);
  }
  const [operandNode, argumentNode] = keys.map((key) => {
    const value = getNodeMember(node, key);
    if (!value) throw new SourceError(location, `"${operator}" needs "${key}".`);
    return value;
  });

  const operand = parseExpression(operandNode, resolver);
  if (operator === "first" || operator === "max") return { kind: operator, location, operand };
  if (isNullNode(operand)) return operand;
  if (operator === "gather")
    return { kind: "gather", location, operand, over: resolveGatheredAxes(operand, argumentNode, resolver) };
  if (argumentNode.kind !== "map" || argumentNode.entries.size === 0)
    throw new SourceError(argumentNode.location, `write this as "at: { axis: value }".`);
  return parsePick(operand, argumentNode.entries, resolver, location);
}

function resolveAxis(operand: Expression, name: string, location: SourceLocation, resolver: NameResolver): Axis {
  const axes = resolver.getVisibleAxes(resolver.axisAnalyzer.getAxes(operand));
  const axis = axes.get(name);
  if (!axis) throw new SourceError(location, `this value has no axis "${name}". ${suggest(name, axes.keys())}`);
  return axis;
}

function resolveGatheredAxes(operand: Expression, over: DataNode, resolver: NameResolver): Axis[] {
  const resolveNamedAxes = () =>
    getNodeItems(over).map((item) => resolveAxis(operand, getSourceText(item), item.location, resolver));
  const axes = [
    ...new Set(
      getSourceText(over) === "all"
        ? resolver.getVisibleAxes(resolver.axisAnalyzer.getAxes(operand)).values()
        : resolveNamedAxes(),
    ),
  ];
  for (const axis of axes) {
    const conflictingAxis = axes.find((other) => other !== axis && other.column === axis.column);
    if (conflictingAxis)
      throw new SourceError(
        over.location,
        `axes "${axis.name}" and "${conflictingAxis.name}" would both be column "${axis.column}".`,
      );
  }
  return axes;
}

function parsePick(
  operand: Expression,
  selectors: MapEntries,
  resolver: NameResolver,
  location: SourceLocation,
): Expression {
  const picks = Array.from(selectors, ([name, { keyLocation, value }]) => ({
    name,
    keyLocation,
    value: parseExpression(value, resolver),
  }));
  for (const { value } of picks) resolver.axisAnalyzer.addSelector(value);
  if (operand.kind === "axis" && picks.length === 1 && picks[0].name === "column" && operand.axis.name !== "column") {
    return parseColumnPick(operand.axis, picks[0].value, location);
  }
  if (operand.kind !== "map") {
    return {
      kind: "fix",
      location,
      operand,
      at: picks.map(({ name, keyLocation, value }) => [resolveAxis(operand, name, keyLocation, resolver), value]),
    };
  }
  // Several entries under "at" index nested maps, one level for each entry.
  const buildLookup = (map: Expression, depth: number): Expression => {
    if (depth === picks.length) return map;
    if (map.kind !== "map")
      throw new SourceError(map.location, `this must be a map, to be looked up by "${picks[depth].name}".`);
    const choices = new Map(Array.from(map.entries, ([key, { value }]) => [key, buildLookup(value, depth + 1)]));
    return { kind: "lookup", location, choices, key: picks[depth].value };
  };
  return buildLookup(operand, 0);
}

/**
 * Parses `{ pick: $sample, at: { column: $method } }`, which selects a sheet column of `axis`. The column name is
 * `key`, which is a string or an axis value.
 */
function parseColumnPick(axis: Axis, key: Expression, location: SourceLocation): Expression {
  const { readColumn } = axis;
  if (!readColumn) throw new SourceError(location, `axis "${axis.name}" has no columns.`);
  if (key.kind !== "axis" && key.kind !== "scalar")
    throw new SourceError(key.location, `"column" takes a string or an axis.`);
  if (isNullNode(key)) return key;
  const columnNames = (key.kind === "axis" ? key.values : [key]).map(getSourceText);
  const createColumnExpression = (name: string): Expression => ({
    kind: "axis",
    location,
    axis,
    values: readColumn(name, location),
  });
  return {
    kind: "lookup",
    location,
    choices: new Map(columnNames.map((name) => [name, createColumnExpression(name)])),
    key,
  };
}

/**
 * Returns the leaves of `expression`: the scalars, axes, summaries and step outputs that it can evaluate to or contain.
 */
export function collectExpressionLeaves(
  expression: Expression,
  leaves = new Set<Expression>(),
  visited = new Set<Expression>(),
): Set<Expression> {
  if (visited.has(expression)) return leaves;
  visited.add(expression);
  const children = listChildren(expression);
  if (!children) return leaves.add(expression);
  for (const child of children) collectExpressionLeaves(child, leaves, visited);
  return leaves;
}

function listChildren(expression: Expression): Iterable<Expression> | undefined {
  if (expression.kind === "list") return expression.items;
  if (expression.kind === "map") return Array.from(expression.entries.values(), (entry) => entry.value);

  if (expression.kind === "lookup") return expression.choices.values();
  return "operand" in expression ? [expression.operand] : undefined;
}
