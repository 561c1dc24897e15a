import { computed } from "@preact/signals";
import { getCategoryColor, packColor } from "../colors.ts";
import { type Category, cellStyle, coloring, fillOpacity, hiddenCategories } from "../state/coloring.ts";
import { cells, image } from "../state/run.ts";
import { selectedRow } from "../state/selection.ts";
import { activeCrop } from "../state/teach.ts";
import { cellSpacing, viewTransform } from "../state/viewport.ts";

/** The cell spacing in CSS pixels below which outlines would cover the cells, so that cells are filled instead. */
const MIN_OUTLINED_SPACING = 7;
const CROP_COLOR_COUNT = 14;

const isZoomedOut = computed(() => cellSpacing.value * viewTransform.value.k < MIN_OUTLINED_SPACING);

/** Returns the packed fill and outline colors of a category. */
function getCategoryColors({ name, color, emphasis }: Category): readonly [fill: number, outline: number] {
  if (hiddenCategories.value.has(name)) return [0, 0];
  const hasImage = image.value.data !== undefined;
  const isSolid = isZoomedOut.value || !cells.value.data?.hasMask;
  if (emphasis === "faint")
    return isSolid
      ? [packColor(color, hasImage ? 0.15 : 0.6), packColor(color, hasImage ? 0.15 : 0.6)]
      : [0, packColor(color, 0.5)];
  const fill = packColor(color, hasImage ? fillOpacity.value : 0.9);
  if (isSolid) return [fill, fill];
  return [emphasis === "filled" || cellStyle.value === "Fill" ? fill : 0, packColor(color, 0.9)];
}

function createCropPalette(labels: Uint32Array): Uint32Array {
  const colors = Array.from({ length: CROP_COLOR_COUNT }, (_, index) =>
    [0.12, 1].map((opacity) => packColor(getCategoryColor(index), opacity)),
  );
  const maxLabel = labels.reduce((max, label) => Math.max(max, label), 0);
  return new Uint32Array(2 * maxLabel + 2).map((_, index) =>
    index < 2 ? 0 : colors[(index >> 1) % CROP_COLOR_COUNT][index & 1],
  );
}

/** The fill and outline colors of the background and of each cell, for `CellRaster.paintCells`. */
export const cellPalette = computed(() => {
  if (activeCrop.value) return createCropPalette(activeCrop.value.labels);
  if (!coloring.value) return undefined;
  const { categories, codes } = coloring.value;
  const colors = Uint32Array.from(categories.flatMap(getCategoryColors));
  const palette = new Uint32Array(2 * codes.length + 2);
  for (let row = 0; row < codes.length; row++) {
    palette[2 * row + 2] = colors[2 * codes[row]];
    palette[2 * row + 3] = colors[2 * codes[row] + 1];
  }
  if (selectedRow.value >= 0 && selectedRow.value < codes.length)
    palette[2 * selectedRow.value + 3] = packColor("#ffffff");
  return palette;
});
