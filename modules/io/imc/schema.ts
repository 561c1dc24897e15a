import { InputError } from "../../../engine/module/index.ts";
import type { PathFragment } from "../path-fragment.ts";
import type { RangedFile } from "../ranged-file.ts";
import { getChildElements, parseXml, type XmlElement } from "../xml.ts";

const MAX_SCHEMA_BYTES = 2 ** 26;
const MAX_NAMES_LISTED = 12;

export interface McdAcquisition {
  readonly id: string;
  readonly description: string;
  /** Byte offset of the acquisition's first pixel record. */
  readonly start: number;
  readonly end: number;
  readonly valueBytes: number;
  /** Distance between laser shots, in micrometers. */
  readonly pixelSize: number;
  /** The channels in record order, starting with X, Y and Z. */
  readonly channels: readonly { name: string; label: string }[];
}

const getChildText = (element: XmlElement, name: string) => getChildElements(element, name)[0]?.["#text"] ?? "";
const getChildNumber = (element: XmlElement, name: string) => Number(getChildText(element, name));

/**
 * Reads the UTF-16 XML schema near the end of the file. Older files contain one copy per save, of which the last is
 * current.
 */
function readSchemaXml(file: RangedFile): string {
  const [opening, closing] = ["<MCDSchema", "</MCDSchema>"].map((text) => Buffer.from(text, "utf16le"));
  for (let length = 2 ** 18; length <= MAX_SCHEMA_BYTES; length *= 4) {
    const tail = file.read(Math.max(file.size - length, 0), Math.min(length, file.size));
    const [start, end] = [tail.lastIndexOf(opening), tail.lastIndexOf(closing)];
    if (start >= 0 && end > start) return tail.toString("utf16le", start, end + closing.length);
    if (start >= 0 || length >= file.size) break;
  }
  throw file.createError(
    "is truncated, or was not closed by the instrument: it doesn't end with its description. " +
      "Copy it again, or use the .txt files that were saved beside it.",
  );
}

/** Reads the acquisitions that contain pixels. Regions that were planned but never ablated are excluded. */
export function readAcquisitions(file: RangedFile): McdAcquisition[] {
  const schema = parseXml(file.path, readSchemaXml(file), "MCDSchema", "Calibration");
  const channels = new Map<string, XmlElement[]>();
  for (const channel of getChildElements(schema, "AcquisitionChannel")) {
    const id = getChildText(channel, "AcquisitionID");
    if (!channels.get(id)?.push(channel)) channels.set(id, [channel]);
  }
  const acquisitions = getChildElements(schema, "Acquisition").map((element) => ({
    id: getChildText(element, "ID"),
    description: getChildText(element, "Description"),
    start: getChildNumber(element, "DataStartOffset"),
    end: getChildNumber(element, "DataEndOffset"),
    valueBytes: getChildNumber(element, "ValueBytes"),
    pixelSize: getChildNumber(element, "AblationDistanceBetweenShotsX"),
    channels: (channels.get(getChildText(element, "ID")) ?? [])
      .sort((a, b) => getChildNumber(a, "OrderNumber") - getChildNumber(b, "OrderNumber"))
      .map((channel) => ({ name: getChildText(channel, "ChannelName"), label: getChildText(channel, "ChannelLabel") })),
  }));
  return acquisitions.filter(({ start, end }) => end > start);
}

/**
 * Selects an acquisition by `#DESCRIPTION` or `#id=NUMBER`. The two forms are distinct, because a description can equal
 * another acquisition's id.
 */
export function selectAcquisition(acquisitions: readonly McdAcquisition[], fragment: PathFragment): McdAcquisition {
  const [description, id] = [fragment.takeValue("acquisition", true), fragment.takeValue("id")];
  const matches = acquisitions.filter(
    (candidate) =>
      (description ?? candidate.description) === candidate.description && (id ?? candidate.id) === candidate.id,
  );
  if (matches.length === 1) return matches[0];
  if (acquisitions.length === 0) throw new InputError(`${fragment.path} contains no acquisition with pixels.`);
  const choices = (matches.length > 0 ? matches : acquisitions).map(
    (candidate) => `#${candidate.description} (#id=${candidate.id})`,
  );
  const summary = matches.length > 0 ? `${matches.length} acquisitions` : "no such acquisition";
  throw new InputError(
    `${fragment.fullPath} contains ${summary}. End the file's path with one of these: ` +
      `${choices.slice(0, MAX_NAMES_LISTED).join(", ")}${choices.length > MAX_NAMES_LISTED ? " and so on" : ""}.`,
  );
}
