import { expect, test } from "vitest";
import { keepLargestComponents } from "../../../modules/data/largest-components.ts";
import { labelsInWindow } from "../../../modules/data/mask.ts";
import { maskFromLabels } from "../../../modules/data/mask-builder.ts";

const parsePixels = (...rows: string[]) => Array.from(rows.join(""), Number);

test("keeps each cell's largest component, removes small cells, and relabels in raster order", () => {
  const inputPixels = parsePixels("707044", "777400", "005430", "700440");
  const { mask, originalLabels } = keepLargestComponents(maskFromLabels(inputPixels, 6), 2);
  const outputPixels = Array.from(labelsInWindow(mask, { x: 0, y: 0, width: 6, height: 4 }));
  expect(outputPixels).toEqual(parsePixels("101000", "111200", "000200", "000220"));
  expect(originalLabels).toEqual([7, 4]);
});
