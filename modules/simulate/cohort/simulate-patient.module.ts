import { defineModule, Type } from "../../../engine/module/index.ts";
import { imageFromPlanes } from "../../data/image.ts";
import { maskFromLabels } from "../../data/mask-builder.ts";
import { expandScalarStrength, MAX_STRENGTH } from "../../data/strength.ts";
import { numberColumn, textColumn } from "../../data/table.ts";
import { Random, seedParam } from "../../numerics/random.ts";
import { perturbMask } from "../../perturb/warp/perturb.ts";
import { mask } from "../../ports/mask.type.ts";
import { simulationOutputPorts } from "../simulation.ts";
import { createVoronoiTessellation, GRID_SPACING, renderMarkerPlanes } from "./mosaic.ts";
import { COHORT_MARKERS, generateCohortCells } from "./patient.ts";

export default defineModule({
  name: "simulate-patient",
  summary: "Simulates one small image of a cohort with planted effects, with its true mask and a perturbed one.",
  inputs: {},
  params: {
    seed: seedParam,
    patient: Type.String({
      default: "",
      description: "The patient ID. One patient's samples share cell type abundances and staining.",
    }),
    sample: Type.String({ default: "", description: "The ID that distinguishes a patient's samples." }),
    cells: Type.Integer({
      minimum: 25,
      maximum: 100_000,
      default: 600,
      description: "The approximate number of cells.",
    }),
    cd8_factor: Type.Number({
      minimum: 0,
      maximum: 100,
      default: 1,
      description: "The multiplier of the abundance of CD8 T cells.",
    }),
    aggregates: Type.Boolean({
      default: true,
      description: "Whether B and T cells form an aggregate. Otherwise all types are mixed.",
    }),
    error: Type.Number({
      minimum: 0,
      maximum: MAX_STRENGTH,
      default: 0.45,
      description: "The strength at which the true mask is perturbed, to simulate segmentation error.",
    }),
  },
  outputs: { ...simulationOutputPorts, true_mask: mask },
  run({ cells: cellCount, error, ...settings }, task) {
    const gridSize = Math.round(Math.sqrt(cellCount));
    const width = gridSize * GRID_SPACING;
    const key = [settings.seed, settings.patient, settings.sample, "image"];
    const random = new Random(key);
    const [cells, mosaic] = [generateCohortCells(settings, gridSize), createVoronoiTessellation(gridSize, random)];
    const trueMask = maskFromLabels(mosaic.labels, width);
    const header = { width, height: width, channels: COHORT_MARKERS, pixelSize: 1 };
    const types = Array.from(trueMask.labels, (label) => cells[label - 1].type);
    const columns = [numberColumn("cell", trueMask.labels, "key"), textColumn("label", types)];
    const getRole = (name: string) => (name === "DNA" ? ("nuclear" as const) : ("marker" as const));
    return {
      image: imageFromPlanes(header, renderMarkerPlanes(mosaic, cells, random)),
      // The `halo` setting assigns the pixels that displaced cells no longer cover, so that the mask has no holes, as
      // in a real segmentation.
      mask: perturbMask(
        trueMask,
        expandScalarStrength(error, { halo: 1 + 0.5 * Math.min(error, 1) }),
        key,
        task.parallel,
      ),
      true_mask: trueMask,
      types: { rows: types.length, columns, origins: [trueMask.origin] },
      panel: { rows: COHORT_MARKERS.map((name) => ({ channel: name, name, role: getRole(name) })) },
    };
  },
});
