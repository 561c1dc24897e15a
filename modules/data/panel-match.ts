import { formatTruncatedList } from "../../engine/common/format.ts";
import { InputError, suggest } from "../../engine/module/index.ts";
import { hasPlaceholderNames, listNameParts, stripDuplicateSuffix } from "./channel-names.ts";
import type { Image } from "./image.ts";
import type { Panel, PanelRow } from "./panel.ts";

const MAX_LISTED_NAMES = 100;

/** A panel row's name and role, with the index of its channel in an image. */
export interface PanelChannel extends Pick<PanelRow, "name" | "role"> {
  readonly index: number;
}

type ChannelMetadata = Pick<Image, "channels" | "namedBy" | "metals">;

const foldCase = (name: string) => name.normalize().toLowerCase();

/**
 * Returns the index of the image channel that matches the row's `channel`, or else the row's `name`. Returns -1 if
 * there is no match. A case-insensitive match is accepted if it is unique.
 */
function findExactChannel({ channels, metals }: ChannelMetadata, { channel, name }: PanelRow): number {
  if (channel && metals?.includes(channel)) return metals.indexOf(channel);
  // steinbock joins `channel` and `name` with an underscore when it exports OME-TIFF.
  for (const candidateName of [channel, name, `${channel}_${name}`]) {
    if (channels.includes(candidateName)) return channels.indexOf(candidateName);
    const foldedMatches = channels.filter((channelName) => foldCase(channelName) === foldCase(candidateName));
    if (foldedMatches.length === 1) return channels.indexOf(foldedMatches[0]);
  }
  return -1;
}

/** Returns a predicate that tests whether one of two names is a part of the other, as `listNameParts` defines it. */
function createPartMatcher(): (a: string, b: string) => boolean {
  const partsByName = new Map<string, string[]>();
  const getParts = (name: string) => partsByName.getOrInsertComputed(name, listNameParts);
  return (a, b) => getParts(a).includes(getParts(b)[0]) || getParts(b).includes(getParts(a)[0]);
}

/**
 * Returns the index of each row's channel, or -1. A row without an exact match takes a remaining channel whose name
 * differs only in punctuation or decorations, provided that neither the row nor the channel has another such match.
 */
function findChannels(image: ChannelMetadata, rows: readonly PanelRow[]): number[] {
  const exactIndices = rows.map((row) => findExactChannel(image, row));
  const remainingIndices = [...image.channels.keys()].filter((index) => !exactIndices.includes(index));
  const isPartMatch = createPartMatcher();
  const candidates = rows.map(({ channel, name }, rowIndex) =>
    (exactIndices[rowIndex] < 0 ? remainingIndices : []).filter((index) =>
      [channel, name].some((text) => isPartMatch(text, image.channels[index])),
    ),
  );
  const isUnique = (indices: readonly number[]) =>
    indices.length === 1 && candidates.every((other) => other === indices || !other.includes(indices[0]));
  return candidates.map((indices, rowIndex) => (isUnique(indices) ? indices[0] : exactIndices[rowIndex]));
}

/** Returns whether the rows' `channel` values count from 0 or 1, which states that they are in the image's order. */
function isNumbered(rows: readonly PanelRow[]): boolean {
  return [0, 1].some((start) => rows.every(({ channel }, index) => Number(channel) === start + index));
}

function formatChannelCounts({ channels }: ChannelMetadata, rows: readonly PanelRow[]): string {
  const keptCount = rows.filter(({ dropped }) => !dropped).length;
  const keepSuffix = keptCount < rows.length ? ` (${keptCount} with keep 1)` : "";
  return `The image has ${channels.length} channel${channels.length === 1 ? "" : "s"}, and the panel lists ${rows.length}${keepSuffix}.`;
}

function formatNameLists({ channels }: ChannelMetadata, rows: readonly PanelRow[]): string {
  const formatList = (names: readonly string[]) =>
    formatTruncatedList(
      names.map((name) => JSON.stringify(name)),
      MAX_LISTED_NAMES,
    );
  const panelNames = rows.map((row) => row[isNumbered(rows) ? "name" : "channel"]);
  return `The image's channels are ${formatList(channels)}. The panel's are ${formatList(panelNames)}.`;
}

function matchByName(image: ChannelMetadata, rows: readonly PanelRow[], indices: readonly number[]): PanelChannel[] {
  const { channels } = image;
  const unlisted = channels.filter((_, index) => !indices.includes(index));
  const mismatch = rows.length === channels.length ? "" : ` ${formatChannelCounts(image, rows)}`;
  for (const [rowIndex, { channel, name, role }] of rows.entries()) {
    if (role === "ignore") continue;
    if (indices[rowIndex] < 0) {
      const listedName = isNumbered(rows) ? name : channel;
      const numberRemedy = image.namedBy === "files" ? "" : ", or number all rows from 1 in the image's order";
      throw new InputError(
        `The panel lists "${listedName}", and the image has no such channel. ` +
          `${suggest(listedName, unlisted.length > 0 ? unlisted : channels)}${mismatch} ${formatNameLists(image, rows)} ` +
          `In the panel's "channel" column, write each channel's name in the image${numberRemedy}.`,
      );
    }
    const duplicateRow = rows.find(
      (otherRow, otherIndex) =>
        otherIndex < rowIndex && indices[otherIndex] === indices[rowIndex] && otherRow.role !== "ignore",
    );
    if (duplicateRow) {
      throw new InputError(
        `The panel's rows "${duplicateRow.channel}" and "${channel}" both match channel "${channels[indices[rowIndex]]}".`,
      );
    }
  }
  if (unlisted.length > 0) {
    throw new InputError(
      `The panel has no row for ${unlisted.map((name) => `"${name}"`).join(", ")}.${mismatch} ` +
        'List every channel, with the role "ignore" for those that you don\'t need.',
    );
  }
  return rows.map(({ name, role }, rowIndex) => ({ name, role, index: indices[rowIndex] }));
}

/** Throws if the name in one of `rows`, which are in the order of the image's channels, identifies another channel. */
function assertOrderAgreesWithNames(image: ChannelMetadata, rows: readonly PanelRow[]): void {
  const isPartMatch = createPartMatcher();
  const isMatch = (a: string, b: string) => isPartMatch(stripDuplicateSuffix(a), stripDuplicateSuffix(b));
  for (const [index, { name }] of rows.entries()) {
    if (isMatch(name, image.channels[index])) continue;
    const otherIndex = image.channels.findIndex((channel) => isMatch(name, channel));
    if (otherIndex < 0) continue;
    throw new InputError(
      `The panel lists "${name}" as channel ${index + 1}, but the image has "${image.channels[otherIndex]}" as channel ` +
        `${otherIndex + 1}. ${formatNameLists(image, rows)} Correct the panel's order, or write each channel's name in ` +
        'the image in a "channel" column.',
    );
  }
}

function matchRows(image: ChannelMetadata, rows: readonly PanelRow[]): PanelChannel[] {
  const { channels, namedBy } = image;
  const indices = findChannels(image, rows);
  // The channels of a directory are sorted by file name, so they are never matched by position.
  if (namedBy === "files" || rows.every(({ channel }) => channels.includes(channel)))
    return matchByName(image, rows, indices);
  const isUnnamed = namedBy === "position" || hasPlaceholderNames(channels);
  const orderedRows = [rows.filter(({ dropped }) => !dropped), rows].find(({ length }) => length === channels.length);
  const usesPosition = isNumbered(rows) || (isUnnamed && indices.every((index) => index < 0));
  if (usesPosition && orderedRows) {
    if (!isUnnamed) assertOrderAgreesWithNames(image, orderedRows);
    return orderedRows.map(({ name, role }, index) => ({ name, role, index }));
  }
  const isMatchedByName = rows.every(({ role }, rowIndex) => role === "ignore" || indices[rowIndex] >= 0);
  if (!usesPosition || (isMatchedByName && !isUnnamed)) return matchByName(image, rows, indices);
  throw new InputError(
    `${formatChannelCounts(image, rows)} They do not match by name, so the panel needs one row for each channel, in order.`,
  );
}

/**
 * Returns the channels that are not ignored, in the panel's order. Without a panel, every channel is a marker. Throws
 * an InputError if the panel does not match the image.
 */
export function matchPanel(image: ChannelMetadata, panel?: Panel): PanelChannel[] {
  if (!panel) return image.channels.map((name, index) => ({ name, role: "marker", index }));
  const channels = matchRows(image, panel.rows).filter(({ role }) => role !== "ignore");
  if (channels.length > 0) return channels;
  throw new InputError('The panel has no markers: it ignores every channel. Give at least one the role "marker".');
}

/** Calls `matchPanel` during preflight validation. Returns null if the image's or the panel's sketch is unknown. */
export function matchPanelSketch(image: ChannelMetadata | null, panel?: Panel | null): PanelChannel[] | null {
  return image && panel !== null ? matchPanel(image, panel) : null;
}
