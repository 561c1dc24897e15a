import { basename } from "node:path";
import { findColumn, parseNumber, readDelimited } from "../../engine/module/index.ts";
import { inferChannelRole, stripMetalTag } from "../data/channel-roles.ts";
import type { ImageHeader } from "../data/image.ts";
import type { ChannelRole, PanelRow } from "../data/panel.ts";
import { readPanel } from "../io/read-panel.ts";

export interface AnnotatedPanelRow extends PanelRow {
  /** A description of how the role was determined. */
  readonly note: string;
}

const NAME_INFERENCE_NOTE = "guessed from the name";

function inferRolesFromNames(rows: readonly PanelRow[]): AnnotatedPanelRow[] {
  const annotatedRows = rows.map((row) =>
    row.dropped
      ? { ...row, note: "keep is 0" }
      : { ...row, role: inferChannelRole(row.name), note: NAME_INFERENCE_NOTE },
  );
  if (annotatedRows.some(({ role }) => role === "marker" || role === "membrane")) return annotatedRows;
  // If no channel is a marker, the channels are named only by their metal tags, and must not be ignored.
  return annotatedRows.map((row) => (row.role === "ignore" && !row.dropped ? { ...row, role: "marker" } : row));
}

/**
 * Assigns roles from the `deepcell` or `cellpose` column of steinbock's panel, in which 1 means nuclear and 2 means
 * membrane or cytoplasm. A role that another row already has is not assigned.
 */
function applySegmenterRoles(rows: AnnotatedPanelRow[], file: string): AnnotatedPanelRow[] {
  const sheet = readDelimited(file, { expect: ["channel", "name"] });
  const getField = (fields: string[], column: string) => fields[findColumn(sheet.header, column)] ?? "";
  const hints = new Map<string, ChannelRole | undefined>();
  for (const { fields } of sheet.rows) {
    const group = parseNumber(getField(fields, "deepcell") || getField(fields, "cellpose"), sheet.delimiter);
    hints.set(getField(fields, "channel"), group === 1 ? "nuclear" : group === 2 ? "membrane" : undefined);
  }
  return rows.map((row) => {
    const role = hints.get(row.channel);
    const shouldAssign = role && row.role === "marker" && !rows.some((other) => other.role === role);
    return shouldAssign ? { ...row, role, note: "guessed from its use in segmentation" } : row;
  });
}

function inferPanelFromImages(images: readonly ImageHeader[]): AnnotatedPanelRow[] {
  const channels = [...new Set(images.flatMap((image) => image.channels))];
  const strippedNames = channels.map(stripMetalTag);
  const isUnique = (name: string) => name !== "" && strippedNames.indexOf(name) === strippedNames.lastIndexOf(name);
  const rows = channels.map(
    (channel, index): PanelRow => ({
      channel,
      name: isUnique(strippedNames[index]) ? strippedNames[index] : channel,
      role: "marker",
    }),
  );
  // Stacks without channel names cannot be aligned if their channel counts differ, so their extra channels are not
  // ignored, and validation reports the mismatch.
  const namedImages = images.every(({ namedBy }) => namedBy !== "position") ? images : [];
  return inferRolesFromNames(rows).map((row) =>
    namedImages.every((image) => image.channels.includes(row.channel))
      ? row
      : { ...row, role: "ignore", note: "some images lack it" },
  );
}

/**
 * Infers a panel from the project's panel `file` if there is one, and otherwise from the images' channel names. Roles
 * that the file specifies are preserved.
 */
export function inferPanel(images: readonly ImageHeader[], file?: string): AnnotatedPanelRow[] {
  if (!file) return inferPanelFromImages(images);
  const { rows } = readPanel(file);
  const hasRoles = rows.some(({ role, dropped }) => role !== "marker" && !dropped);
  if (hasRoles) return rows.map((row) => ({ ...row, note: `from ${basename(file)}` }));
  return applySegmenterRoles(inferRolesFromNames(rows), file);
}

export const getChannelNamesByRole = (rows: readonly PanelRow[], ...roles: ChannelRole[]) =>
  rows.filter(({ role }) => roles.includes(role)).map(({ name }) => name);
