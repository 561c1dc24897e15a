import { buildPngChunk, encodePng } from "./encode-png.ts";
import { FONT_NAME, getFontPath } from "./fonts.ts";
import { PRINT_DPI, SVG_UNITS_PER_INCH } from "./svg.ts";

const METERS_PER_INCH = 0.0254;
/** Size in bytes of the PNG signature and the IHDR chunk, which start every PNG file. */
const HEADER_BYTES = 33;
/** The pixel count above which resvg encodes the PNG. `encodePng` is several times faster, but copies the pixels twice. */
const MAX_COPIED_PIXELS = 2 ** 25;

/** Builds the pHYs chunk, from which page layout programs derive the printed size. */
function buildResolutionChunk(): Buffer {
  const data = Buffer.alloc(9);
  for (const offset of [0, 4]) data.writeUInt32BE(Math.round(PRINT_DPI / METERS_PER_INCH), offset);
  data[8] = 1;
  return buildPngChunk("pHYs", data);
}

/** Rasterizes `svg` at `PRINT_DPI`. System fonts are not loaded, so the pixels are the same on every machine. */
export async function convertSvgToPng(svg: string): Promise<Buffer> {
  const { Resvg } = await import("@resvg/resvg-js");
  const raster = new Resvg(svg, {
    font: {
      loadSystemFonts: false,
      fontFiles: [getFontPath(false), getFontPath(true)],
      defaultFontFamily: FONT_NAME,
      sansSerifFamily: FONT_NAME,
    },
    fitTo: { mode: "zoom", value: PRINT_DPI / SVG_UNITS_PER_INCH },
    background: "#fff",
    logLevel: "off",
  }).render();
  const { width, height } = raster;
  const png = width * height > MAX_COPIED_PIXELS ? raster.asPng() : encodePng(raster.pixels, width, height);
  return Buffer.concat([png.subarray(0, HEADER_BYTES), buildResolutionChunk(), png.subarray(HEADER_BYTES)]);
}
