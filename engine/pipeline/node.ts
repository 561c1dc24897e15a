import type { SourceLocation, WithSourceLocation } from "../common/diagnostics.ts";

interface BaseNode extends WithSourceLocation {
  /** The name of the definition, if the node replaces a reference to one. */
  readonly definitionName?: string;
}

export interface ScalarNode extends BaseNode {
  readonly kind: "scalar";
  readonly value: string | number | boolean | null;
  /** The source text, so that a value such as `001` can be used as a string. */
  readonly text?: string;
  /** Parses the source text as the JSON type `type`, if possible. Sheet fields and option values are untyped text. */
  readonly coerce?: (type: string) => DataNode | undefined;
  /** Whether the value is declared to be a path. */
  readonly isFile?: boolean;
  readonly nullReason?: NullReason;
}

/** The reason why a value is null. The reason is reported when an output is skipped. */
export interface NullReason {
  readonly reason: string;
  /** The first step that was skipped for this reason. */
  readonly step?: string;
}

export interface ListNode<Item> extends BaseNode {
  readonly kind: "list";
  readonly items: readonly Item[];
}

export interface MapEntry<Item> {
  readonly keyLocation: SourceLocation;
  readonly value: Item;
}

export interface MapNode<Item> extends BaseNode {
  readonly kind: "map";
  readonly entries: ReadonlyMap<string, MapEntry<Item>>;
}

/** A tree of plain data in which each node records its source location. */
export type DataNode = ScalarNode | ListNode<DataNode> | MapNode<DataNode>;
export type MapEntries = ReadonlyMap<string, MapEntry<DataNode>>;

export function createScalarNode(value: ScalarNode["value"], location: SourceLocation): ScalarNode {
  return { kind: "scalar", location, value };
}

/** Creates a null scalar that records why it is null. */
export function createNullNode(location: SourceLocation, reason: string, step?: string): ScalarNode {
  return { ...createScalarNode(null, location), nullReason: { reason, step } };
}

export function isNullNode(node: { kind: string } | undefined): boolean {
  return node?.kind === "scalar" && (node as ScalarNode).value === null;
}

export function createMapNode(location: SourceLocation, members: Record<string, DataNode>): MapNode<DataNode> {
  const entries = Object.entries(members).map(([key, value]) => [key, { keyLocation: location, value }] as const);
  return { kind: "map", location, entries: new Map(entries) };
}

export function mapNodeValues<From, To>(map: MapNode<From>, convert: (value: From) => To): MapNode<To> {
  const entries = Array.from(map.entries, ([key, entry]) => [key, { ...entry, value: convert(entry.value) }] as const);
  return { ...map, entries: new Map(entries) };
}

/** Returns the entries of a map node. Any other node has no entries, since YAML parses an empty section as null. */
export function getNodeEntries(node: DataNode | undefined): MapEntries {
  return node?.kind === "map" ? node.entries : new Map();
}

export function getNodeMember(node: DataNode | undefined, key: string): DataNode | undefined {
  return getNodeEntries(node).get(key)?.value;
}

/** Returns the items of a list node. Null has no items, and any other node is treated as a one-item list. */
export function getNodeItems(node: DataNode | undefined): readonly DataNode[] {
  if (!node || isNullNode(node)) return [];
  return node.kind === "list" ? node.items : [node];
}

export function toPlainData(node: DataNode): unknown {
  if (node.kind === "scalar") return node.value;
  if (node.kind === "list") return node.items.map(toPlainData);
  return toPlainObject(node.entries);
}

export function toPlainObject(entries: MapEntries): Record<string, unknown> {
  return Object.fromEntries(Array.from(entries, ([key, { value }]) => [key, toPlainData(value)]));
}

/** Returns the source text of a scalar, or the JSON text of a list or map. */
export function getSourceText(node: DataNode): string {
  return node.kind === "scalar" ? (node.text ?? String(node.value)) : JSON.stringify(toPlainData(node));
}
