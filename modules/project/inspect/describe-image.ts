import { formatCount, formatTable } from "../../../engine/common/format.ts";
import { hasPlaceholderNames } from "../../data/channel-names.ts";
import { type Image, splitIntoBands } from "../../data/image.ts";
import { formatDimensions, formatPixelSize, formatValue } from "./format.ts";

/** Maximum number of pixels, over all channels, that are read without `--ranges`. */
const MAX_DEFAULT_SCAN_PIXELS = 2 ** 28;

/** Returns a channel's formatted minimum, mean and maximum, followed by warnings about its values. */
function summarizeChannel(image: Image, channel: number): string[] {
  let [min, max, sum, finiteCount] = [Number.POSITIVE_INFINITY, Number.NEGATIVE_INFINITY, 0, 0];
  for (const band of splitIntoBands(image)) {
    const pixels = image.read(channel, band);
    for (let index = 0; index < band.width * band.height; index++) {
      const value = pixels[index];
      if (!Number.isFinite(value)) continue;
      if (value < min) min = value;
      if (value > max) max = value;
      sum += value;
      finiteCount++;
    }
  }
  const nonFiniteCount = image.width * image.height - finiteCount;
  const warnings = [
    min === max && (min === 0 ? "all zero" : "constant"),
    min < 0 && "negative values, which log1p and gating reject in a cell's mean",
    nonFiniteCount > 0 && `${formatCount(nonFiniteCount, "pixel")} NaN or infinite`,
  ];
  return [
    ...[min, sum / finiteCount, max].map((value) => (finiteCount > 0 ? formatValue(value) : "")),
    warnings.filter(Boolean).join("; "),
  ];
}

export function describeImage(image: Image, forceScan = false): string[] {
  const { width, height, channels, namedBy } = image;
  const shouldScan = forceScan || width * height * channels.length <= MAX_DEFAULT_SCAN_PIXELS;
  const type = image.read(0, { x: 0, y: 0, width: 1, height: 1 }).constructor.name.replace("Array", "").toLowerCase();
  const header = ["", "channel", ...(shouldScan ? ["lowest", "mean", "highest", ""] : [])];
  const rows = channels.map((name, index) => [
    String(index + 1),
    name,
    ...(shouldScan ? summarizeChannel(image, index) : []),
  ]);
  return [
    `An image of ${formatDimensions(image)} pixels, with ${formatCount(channels.length, "channel")} of ${type}.`,
    `Pixel size: ${formatPixelSize(image)}`,
    ...(namedBy !== "files" && hasPlaceholderNames(channels)
      ? ["Its channels have no names, so a panel must list them in order."]
      : []),
    formatTable([header, ...rows], "  "),
    ...(shouldScan ? [] : ["Add --ranges to read every pixel, and see each channel's values."]),
  ];
}
