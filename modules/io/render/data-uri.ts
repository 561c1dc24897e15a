import { encodePng } from "./encode-png.ts";

/**
 * Encodes grayscale or RGB pixels, or indices into `palette`, as a PNG data URI. The PNG has no alpha channel, so a PDF can embed its compressed
 * bytes unchanged.
 */
export function encodePngDataUri(data: Uint8Array, width: number, height: number, palette?: number[][]): string {
  return `data:image/png;base64,${encodePng(data, width, height, palette).toString("base64")}`;
}
