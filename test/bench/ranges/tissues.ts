// The real tissues that have at least two segmentations.

import { join } from "node:path";
import { apply } from "../../../engine/run/apply.ts";
import type { Gates } from "../../../modules/data/gates.ts";
import { type Image, imageFromPlanes } from "../../../modules/data/image.ts";
import type { Mask } from "../../../modules/data/mask.ts";
import type { Panel } from "../../../modules/data/panel.ts";
import { readGates } from "../../../modules/io/gates/gates-file.ts";
import { parseGates } from "../../../modules/io/gates/parse-gates.ts";
import { openImage } from "../../../modules/io/open-image.ts";
import { readPanel } from "../../../modules/io/read-panel.ts";
import { readMask } from "../../../modules/ports/mask.type.ts";
import segment from "../../../modules/segment/network/segment.module.ts";
import { runPipelineCli } from "../../support/cli.ts";
import { createTempDirectory, getDatasetPath, REPOSITORY_ROOT } from "../../support/directories.ts";

export interface Field {
  readonly sample: string;
  readonly image: Image;
  readonly panel: Panel;
  readonly pixel_size?: number;
}

export interface Tissue {
  readonly name: string;
  readonly fields: readonly Field[];
  readonly gates: Gates;
  /** For each segmentation, a function that returns its mask of a field. */
  readonly segmentations: Readonly<Record<string, (field: Field) => Mask | Promise<Mask>>>;
  /** Returns the region of a cell. Estimates are made in each region. */
  getRegion(sample: string, x: number, y: number): string;
  /** The regions on which constants were chosen. */
  readonly tunedRegions: readonly string[];
}

function loadImage(...names: string[]): Image {
  const image = openImage(getDatasetPath(...names));
  const window = { x: 0, y: 0, width: image.width, height: image.height };
  return imageFromPlanes(
    { ...image, path: undefined } as Image,
    image.channels.map((_, channel) => image.read(channel, window)),
  );
}

function createPanel(image: Image, nuclear: string, membrane: readonly string[], markers: readonly string[]): Panel {
  const getRole = (name: string) =>
    name === nuclear ? "nuclear" : membrane.includes(name) ? "membrane" : markers.includes(name) ? "marker" : "ignore";
  return { rows: image.channels.map((name) => ({ channel: name, name, role: getRole(name) })) };
}

const segmentField = async ({ sample, ...field }: Field) => (await apply(segment, field)).mask;

async function loadSpleen(): Promise<Tissue> {
  const panel = readPanel(getDatasetPath("imc-spleen/panel.csv"));
  const samples = ["ROI002", "ROI004", "ROI006", "ROI008", "ROI010", "ROI012"];
  const createReader = (name: string) => (field: Field) =>
    readMask(getDatasetPath("imc-spleen/masks", name, `${field.sample}.tiff`));
  return {
    name: "spleen",
    fields: samples.map((sample) => ({ sample, image: loadImage("imc-spleen/images", sample), panel, pixel_size: 1 })),
    gates: await readGates(join(REPOSITORY_ROOT, "configs/gates/spleen.yaml")),
    segmentations: {
      cellprofiler: createReader("cellprofiler"),
      multicut: createReader("multicut"),
      segment: segmentField,
    },
    getRegion: (sample) => sample,
    tunedRegions: ["ROI002", "ROI006", "ROI010"],
  };
}

function loadCodex(): Tissue {
  const image = loadImage("codex-annotated/image");
  const createReader = (name: string) => () => readMask(getDatasetPath("codex-annotated/masks", `${name}.tif`));
  const readers = ["expert1", "expert2", "deepcell", "cellpose"].map((name) => [name, createReader(name)]);
  return {
    name: "CODEX",
    fields: [
      { sample: "codex", image, panel: createPanel(image, "DAPI", ["ECAD"], image.channels), pixel_size: 0.377 },
    ],
    gates: parseGates({
      types: { CD8: "CD8+", CD4: "CD4+ CD8-", CD21: "CD21+ CD4- CD8-", CD11c: "CD11c+ CD21- CD4- CD8-" },
    }),
    segmentations: { ...Object.fromEntries(readers), segment: segmentField },
    getRegion: (_, x) => (x < image.width / 2 ? "left" : "right"),
    tunedRegions: ["left"],
  };
}

function loadGranuloma(): Tissue {
  const image = loadImage("mibi-granuloma/image");
  const markers = ["CD4", "CD8", "CD14", "CD68", "CD11c", "CD31", "HLA-DR-DQ-DP", "Vimentin", "Ki67"];
  const panel = createPanel(image, "HH3", ["CD3", "CD20", "CD45", "HLA-Class-1"], markers);
  const types = { "CD8 T": "CD3+ CD8+", "Other T": "CD3+ CD8-", B: "CD20+ CD3-", Myeloid: "CD14+ CD3- CD20-" };
  return {
    name: "granuloma",
    fields: [{ sample: "granuloma", image, panel }],
    gates: parseGates({ types }),
    segmentations: { study: () => readMask(getDatasetPath("mibi-granuloma/mask.tif")), segment: segmentField },
    getRegion: (_, __, y) => (y < image.height / 2 ? "top" : "bottom"),
    tunedRegions: ["top"],
  };
}

/** Runs `miriam` on the epithelium, with no annotations, and returns the directory of its masks. */
async function runMiriam(): Promise<string> {
  const [samples, panel] = ["samples.csv", "panel.csv"].map((name) => getDatasetPath("tissuenet-epithelium", name));
  const pipeline = {
    axes: { sample: { rows: samples, key: "sample", files: ["image"] } },
    steps: {
      segment: {
        use: join(REPOSITORY_ROOT, "pipelines/miriam/segment.yaml"),
        with: { samples, image: "$sample.image", panel, pixel_size: 0.5 },
      },
    },
    outputs: { "{sample}.tiff": "$segment.mask" },
  };
  const directory = createTempDirectory({ "pipeline.yaml": JSON.stringify(pipeline) });
  await runPipelineCli(directory, "pipeline.yaml", "--workers", "1");
  return join(directory, "results");
}

function loadEpithelium(): Tissue {
  const panel = readPanel(getDatasetPath("tissuenet-epithelium/panel.csv"));
  const loadField = (sample: string) => {
    return { sample, image: loadImage("tissuenet-epithelium/images", `${sample}.ome.tif`), panel, pixel_size: 0.5 };
  };
  let miriamDirectory: Promise<string> | undefined;
  return {
    name: "epithelium",
    fields: ["t0", "t1", "t2", "t3", "t4"].map(loadField),
    gates: parseGates({ types: { Epithelial: "membrane+", Stromal: "membrane-" } }),
    segmentations: {
      human: ({ sample }) => readMask(getDatasetPath("tissuenet-epithelium/cells", `${sample}.tif`)),
      miriam: async ({ sample }) => {
        miriamDirectory ??= runMiriam();
        return readMask(join(await miriamDirectory, `${sample}.tiff`));
      },
      segment: segmentField,
    },
    getRegion: (sample) => sample,
    tunedRegions: ["t0", "t2", "t3"],
  };
}

export const TISSUE_LOADERS = {
  spleen: loadSpleen,
  CODEX: loadCodex,
  granuloma: loadGranuloma,
  epithelium: loadEpithelium,
};
