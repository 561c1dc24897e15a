import { join } from "node:path";
import { createTempDirectory } from "../../support/directories.ts";

// These functions build small IMC and Zarr fixtures. A pixel's value is 100 * channel + 10 * y + x.

const computePixelValue = (channel: number, x: number, y: number) => 100 * channel + 10 * y + x;

const listPixelCoordinates = (width: number, height: number) =>
  Array.from({ length: width * height }, (_, index) => [index % width, Math.floor(index / width)]);
const formatXmlElement = (name: string, fields: object) =>
  `<${name}>${Object.entries(fields)
    .map(([key, value]) => `<${key}>${value}</${key}>`)
    .join("")}</${name}>`;

export interface AcquisitionSpec {
  name: string;
  width: number;
  height: number;
  /** Number of pixels that were ablated, if fewer than `width * height`. */
  pixels?: number;
  /** Whether `DataEndOffset` is inclusive, as in some instrument files. */
  isEndInclusive?: boolean;
}

export function buildMcd(regions: readonly AcquisitionSpec[]): Buffer {
  const parts = [Buffer.from("0001000000ffffffff0100000000000000", "hex")];
  const xml = regions.map(({ name, width, height, pixels, isEndInclusive }, index) => {
    const start = Buffer.concat(parts).length;
    const records = listPixelCoordinates(width, height).map(([x, y]) => [
      x,
      y,
      0,
      computePixelValue(0, x, y),
      computePixelValue(1, x, y),
    ]);
    const data = Buffer.from(Float32Array.from(records.slice(0, pixels).flat()).buffer);
    parts.push(data);
    const channels = [
      ["X", "X"],
      ["Y", "Y"],
      ["Z", "Z"],
      ["Er(170)", "CD3"],
      ["Ir(191)", ""],
    ].map(([ChannelName, ChannelLabel], OrderNumber) =>
      formatXmlElement("AcquisitionChannel", { ChannelName, ChannelLabel, OrderNumber, AcquisitionID: index + 1 }),
    );
    const fields = { ID: index + 1, Description: name, ValueBytes: 4, AblationDistanceBetweenShotsX: 2 };
    const offsets = { DataStartOffset: start, DataEndOffset: start + data.length - (isEndInclusive ? 1 : 0) };
    return formatXmlElement("Acquisition", { ...fields, ...offsets }) + channels.reverse().join("");
  });
  const schemas = `<MCDSchema></MCDSchema><MCDSchema xmlns="x">${xml.join("")}</MCDSchema><MCDPublic></MCDPublic>`;
  return Buffer.concat([...parts, Buffer.from(schemas, "utf16le")]);
}

export function buildImcText(width: number, height: number): string {
  const header = "Start_push\tEnd_push\tPushes_duration\tX\tY\tZ\tCD3(Er170Di)\t(Ir191Di)";
  const lines = listPixelCoordinates(width, height).map(([x, y]) =>
    [1, 2, 1, x, y, 0, `${computePixelValue(0, x, y)}.000`, computePixelValue(1, x, y)].join("\t"),
  );
  return `${[header, ...lines].join("\r\n")}\r\n`;
}

/** Returns the files of an uncompressed Zarr v2 array of 3 by 2 pixel planes, with one chunk per plane. */
export function buildZarrArray(leadingShape: readonly number[], settings: object = {}, prefix = "") {
  const metadata = {
    shape: [...leadingShape, 2, 3],
    chunks: [...leadingShape.map(() => 1), 2, 3],
    dtype: "<u2",
    fill_value: 0,
  };
  const chunkCoordinates = leadingShape.reduce<number[][]>(
    (prefixes, length) =>
      prefixes.flatMap((coordinates) => Array.from({ length }, (_, index) => [...coordinates, index])),
    [[]],
  );
  const chunks = chunkCoordinates.map((coordinates, plane) => [
    prefix + [...coordinates, 0, 0].join("."),
    new Uint8Array(Uint16Array.from(listPixelCoordinates(3, 2), ([x, y]) => computePixelValue(plane, x, y)).buffer),
  ]);
  return { [`${prefix}.zarray`]: JSON.stringify({ ...metadata, ...settings }), ...Object.fromEntries(chunks) };
}

export function buildOmeZarr(
  axes: string,
  leadingShape: readonly number[],
  names: readonly string[] = [],
  prefix = "",
) {
  const multiscales = [{ axes: [...axes].map((name) => ({ name })), datasets: [{ path: "0" }, { path: "1" }] }];
  const attributes = { multiscales, omero: { channels: names.map((label) => ({ label })) } };
  return { [`${prefix}.zattrs`]: JSON.stringify(attributes), ...buildZarrArray(leadingShape, {}, `${prefix}0/`) };
}

export function writeTempZarr(files: Record<string, string | Uint8Array>): string {
  const entries = Object.entries(files).map(([name, contents]) => [`image.zarr/${name}`, contents]);
  return join(createTempDirectory(Object.fromEntries(entries)), "image.zarr");
}
