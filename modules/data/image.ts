/** One channel's pixel values in row-major order. The element type depends on the image. */
export type Pixels =
  Uint8Array | Int8Array | Uint16Array | Int16Array | Uint32Array | Int32Array | Float32Array | Float64Array;

export interface PixelsConstructor {
  new (length: number): Pixels;
  new (buffer: ArrayBufferLike, byteOffset: number, length: number): Pixels;
}

/** Maximum width or height of an image, in pixels. A file that declares a larger dimension is treated as corrupt. */
export const MAX_IMAGE_SIDE = 2 ** 20;

/** A rectangle in pixel coordinates, where 0, 0 is the image's top left pixel. */
export interface Window {
  /** The leftmost column. */
  readonly x: number;
  /** The top row. */
  readonly y: number;
  /** The number of columns. */
  readonly width: number;
  /** The number of rows. */
  readonly height: number;
}

/**
 * A multichannel image whose pixels are read on demand, one window at a time, because a whole-slide image may not fit
 * in memory.
 */
export interface Image {
  /** The width of every channel, in pixels. */
  readonly width: number;
  /** The height of every channel, in pixels. */
  readonly height: number;
  /** The channel names, which are distinct. */
  readonly channels: readonly string[];
  /**
   * The source of the channel names; undefined means `metadata`. With `files`, the channel order is unrelated to the
   * acquisition order.
   */
  readonly namedBy?: "metadata" | "files" | "position";
  /** In mass cytometry, each channel's metal tag, such as Pr141. A panel may identify a channel by this tag. */
  readonly metals?: readonly string[];
  /** The pixel size in micrometers, if it is known. */
  readonly pixelSize?: number;
  /** The path from which another thread can open the same image. Undefined for an in-memory image. */
  readonly path?: string;
  /**
   * Reads one channel's pixels synchronously.
   * @param channel The index of the channel in `channels`.
   * @param window The rectangle to read, which must be inside the image.
   * @param buffer Optional storage of 8 bytes per pixel, aligned to 8 bytes. To avoid an allocation, the result may be
   * a view of its start.
   * @returns The window's pixels in row-major order.
   * @throws {InputError} If the image's file is corrupt.
   */
  read(channel: number, window: Window, buffer?: Uint8Array): Pixels;
  /**
   * Checks that a cell whose pixels are blank does not lie in a part of the image that was lost. Only a format that
   * omits blank parts, such as Zarr, defines this method.
   * @param channel The index of the channel in `channels`.
   * @param x The column of the cell's center.
   * @param y The row of the cell's center.
   * @throws {InputError} If the part that contains the cell is missing.
   */
  assertCellStored?(channel: number, x: number, y: number): void;
  /**
   * Opens the reduced-resolution copies that the image's file contains. They are intended for display, since the
   * method that downsampled them is unknown.
   * @returns One image per pyramid level, with the same channels. The list is empty if the file has no pyramid.
   * @throws {InputError} If a level is corrupt.
   */
  openPyramidLevels?(): Image[];
}

/** The dimensions of an image or a mask, in pixels. */
export type Size = Pick<Image, "width" | "height">;

/** The metadata of an image, which is available without reading its pixels. */
export type ImageHeader = Pick<Image, "width" | "height" | "channels" | "namedBy" | "metals" | "pixelSize">;

export function getImageHeader({ width, height, channels, namedBy, metals, pixelSize }: Image): ImageHeader {
  return { width, height, channels, namedBy, metals, pixelSize };
}

/**
 * Creates an in-memory image.
 * @param header The dimensions, the channel names and, optionally, the pixel size in micrometers.
 * @param planes One array of `width * height` pixels per channel, in row-major order. The arrays are not copied.
 * @returns An image whose `read` returns a copy of the requested window.
 */
export function imageFromPlanes(
  header: Pick<Image, "width" | "height" | "channels" | "pixelSize">,
  planes: readonly Pixels[],
): Image {
  return {
    ...header,
    read(channel, { x, y, width, height }) {
      const plane = planes[channel];
      const pixels = new (plane.constructor as PixelsConstructor)(width * height);
      for (let row = 0; row < height; row++) {
        const start = (y + row) * header.width + x;
        pixels.set(plane.subarray(start, start + width), row * width);
      }
      return pixels;
    },
  };
}

/** Returns a byte view of the pixels, without copying them. */
export function toByteView({ buffer, byteOffset, byteLength }: Pixels): Uint8Array {
  return new Uint8Array(buffer, byteOffset, byteLength);
}

const BAND_PIXEL_COUNT = 2 ** 18;

/**
 * Splits the image into full-width windows of `rowCount` rows, from top to bottom. By default, each band fits in the
 * CPU cache.
 */
export function splitIntoBands(
  { width, height }: Pick<Image, "width" | "height">,
  rowCount = Math.ceil(BAND_PIXEL_COUNT / width),
): Window[] {
  return Array.from({ length: Math.ceil(height / rowCount) }, (_, band) => ({
    x: 0,
    y: band * rowCount,
    width,
    height: Math.min(rowCount, height - band * rowCount),
  }));
}

/**
 * Returns distinct channel names: an empty name becomes `channel_N`, and duplicates get the suffixes `_1`, `_2`, etc.
 */
export function deduplicateChannelNames(rawNames: readonly string[]): string[] {
  const names = rawNames.map((name, channel) => name.trim() || `channel_${channel + 1}`);
  const usedNames = new Set<string>();
  const lastSuffix = new Map<string, number>();
  for (const name of names) {
    if (usedNames.has(name)) lastSuffix.set(name, 0);
    usedNames.add(name);
  }
  return names.map((name) => {
    let suffix = lastSuffix.get(name);
    if (suffix === undefined) return name;
    do suffix++;
    while (usedNames.has(`${name}_${suffix}`));
    lastSuffix.set(name, suffix);
    return `${name}_${suffix}`;
  });
}

/** Returns an image's `channels` and `namedBy` from the names in its file's metadata, which may all be empty. */
export function resolveChannelNames(names: readonly string[]): Pick<Image, "channels" | "namedBy"> {
  return {
    channels: deduplicateChannelNames(names),
    namedBy: names.some((name) => name.trim() !== "") ? "metadata" : "position",
  };
}
