import type { TObject } from "@sinclair/typebox";
import { type Static, Type } from "../../engine/module/index.ts";
import { numberColumn, textColumn } from "../data/table.ts";
import { Random, seedParam } from "../numerics/random.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { panel } from "../ports/panel.type.ts";
import { table } from "../ports/table.type.ts";
import type { Anatomy } from "./anatomy.ts";
import type { Marker } from "./markers.ts";
import { generateTissue } from "./tissue.ts";
import { createTissueImage } from "./tissue-image.ts";

const createBoundedParam = (maximum: number, defaultValue: number, description: string) =>
  Type.Number({ minimum: 0, maximum, default: defaultValue, description });

/** Returns the parameter schemas that all organs share, with one organ's `defaults`. */
export function createSimulationParams(
  defaults: Record<"cells" | "pixelSize" | "membraneGaps" | "outOfPlane" | "blur", number>,
) {
  return {
    seed: seedParam,
    cells: Type.Integer({
      minimum: 10,
      maximum: 1_000_000,
      default: defaults.cells,
      description: "The approximate number of cells. The image is the square that contains them.",
    }),
    pixel_size: Type.Number({
      minimum: 0.2,
      maximum: 1,
      default: defaults.pixelSize,
      description: "Micrometers per pixel.",
    }),
    membrane_gaps: createBoundedParam(
      1,
      defaults.membraneGaps,
      "The approximate fraction of cell outlines with no membrane stain.",
    ),
    out_of_plane: createBoundedParam(
      1,
      defaults.outOfPlane,
      "The fraction of epithelial cells whose nucleus is out of plane. For smaller cells it is squared.",
    ),
    blur: createBoundedParam(
      2,
      defaults.blur,
      "The standard deviation of the point spread function's core, in micrometers.",
    ),
    spillover: createBoundedParam(
      1,
      0.6,
      "The strength of a cell's signal inside its neighbors, where their border is tilted.",
    ),
    crosstalk: createBoundedParam(0.5, 0.015, "The fraction of a channel that leaks into the next one of its cycle."),
    autofluorescence: createBoundedParam(20, 1, "The signal of unstained tissue, relative to the default."),
    unevenness: createBoundedParam(1, 0.12, "The standard deviation of the spatial variation in log intensity."),
    specks: createBoundedParam(300, 40, "The number of antibody aggregates per square millimeter in each marker."),
    noise: createBoundedParam(10, 1, "Shot noise, relative to the default."),
  };
}

type Settings = Static<TObject<ReturnType<typeof createSimulationParams>>>;

export const simulationOutputPorts = { image, mask, types: table, panel };

/**
 * Generates tissue with the anatomy of `Organ`. Returns the `tissue`, and a `sample` with its image, true mask, cell
 * types and panel.
 */
export function simulateOrgan(Organ: new (key: number) => Anatomy, markers: readonly Marker[], settings: Settings) {
  const { seed, cells, pixel_size, membrane_gaps, out_of_plane, ...imaging } = settings;
  const tissue = generateTissue(new Organ(new Random(seed).uint32() | 0), cells, pixel_size);
  const { labels, origin } = tissue.mask;
  const types = tissue.cells.map((cell) => cell.type);
  const columns = [numberColumn("cell", labels, "key"), textColumn("label", types)];
  const sample = {
    image: createTissueImage(tissue, { ...imaging, markers, membraneGaps: membrane_gaps, outOfPlane: out_of_plane }),
    mask: tissue.mask,
    types: { rows: labels.length, columns, origins: [origin] },
    panel: { rows: markers.map(({ name, role = "marker" }) => ({ channel: name, name, role })) },
  };
  return { tissue, sample };
}
