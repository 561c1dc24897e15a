import type { Image, ImageHeader } from "../../data/image.ts";

export const formatValue = (value: number) => String(Number.isInteger(value) ? value : Number(value.toPrecision(4)));
export const formatDimensions = ({ width, height }: Pick<Image, "width" | "height">) => `${width} by ${height}`;
export const formatPixelSize = ({ pixelSize }: ImageHeader) =>
  pixelSize ? `${formatValue(pixelSize)} µm` : "not recorded";
