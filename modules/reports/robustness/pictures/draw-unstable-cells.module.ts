import { defineModule, many, optional, Type } from "../../../../engine/module/index.ts";
import { tableFromRecords } from "../../../data/table.ts";
import { createTextElement, FIGURE_WIDTH } from "../../../plot/pictures/svg-elements.ts";
import { cropParams, drawTiles, type Tile } from "../../../plot/pictures/tiles.ts";
import { gates } from "../../../ports/gates.type.ts";
import { image } from "../../../ports/image.type.ts";
import { mask } from "../../../ports/mask.type.ts";
import { panel } from "../../../ports/panel.type.ts";
import { picture } from "../../../ports/picture.type.ts";
import { table } from "../../../ports/table.type.ts";
import { describeLabelChanges } from "../../../robustness/stability/label-changes.ts";
import { loadSamplePart } from "../../../robustness/stability/parts.ts";
import { computeCropSideLength, createLabelChangeTile } from "./unstable-cells.ts";

const DATA_COLUMNS = "sample cell x y area from to kept replicate marker before after".split(" ");

export default defineModule({
  name: "draw-unstable-cells",
  summary:
    "Draws the least stable cells in the markers that determine their labels, with original and perturbed outlines.",
  inputs: {
    changes: table,
    labels: table,
    cells: table,
    perturbed_cells: many(table),
    images: many(image),
    masks: many(mask),
    perturbed_masks: many(mask),
    panel: optional(panel),
    gates: optional(gates),
  },
  params: {
    count: Type.Integer({ minimum: 1, maximum: 48, default: 8, description: "Number of cells to draw." }),
    pixel_size: cropParams.pixel_size,
  },
  outputs: { picture },
  async run({ images, masks, perturbed_masks, panel, pixel_size, ...tables }) {
    const changes = await describeLabelChanges(tables);
    if (changes.length === 0)
      return { picture: { width: FIGURE_WIDTH, height: 20, svg: createTextElement("No cell changed.", 0, 12) } };
    const sampleImages = await Promise.all(changes.map(({ sample }) => loadSamplePart("images", images, sample)));
    const side = computeCropSideLength(changes, sampleImages);
    const tiles: Tile[] = [];
    for (const [index, change] of changes.entries()) {
      const before = await loadSamplePart("masks", masks, change.sample);
      const after = await loadSamplePart("perturbed_masks", perturbed_masks, change.sample, change.replicate);
      tiles.push(createLabelChangeTile(change, { image: sampleImages[index], panel, before, after }, side));
    }
    const pixelSizes = new Set(sampleImages.map(({ pixelSize }) => pixelSize));
    const crop = { x: 0, y: 0, width: side, height: side };
    const drawing = await drawTiles(
      tiles,
      crop,
      4,
      pixel_size ?? (pixelSizes.size === 1 ? sampleImages[0].pixelSize : undefined),
    );
    const data = changes.flatMap(({ markers, ...change }) =>
      markers.map((marker) => ({ ...change, ...marker, kept: change.unchangedFraction })),
    );
    return { picture: { ...drawing, data: tableFromRecords(data, DATA_COLUMNS) } };
  },
});
