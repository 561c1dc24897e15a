import { labelsInWindow, type Mask } from "../../data/mask.ts";
import { computeCellGeometry } from "../../data/mask-geometry.ts";
import type { Picture } from "../../data/picture.ts";
import { tableFromRecords } from "../../data/table.ts";
import { median } from "../../numerics/statistics.ts";
import { traceLabelBorders } from "../../plot/pictures/outline.ts";
import {
  createSvgElement,
  createTextElement,
  createTranslatedGroup,
  FIGURE_WIDTH,
} from "../../plot/pictures/svg-elements.ts";

/**
 * The example transformations. Their magnitudes are much larger than in a perturbation, so that each effect is visible.
 * The shapes that they apply to are about 2 units wide.
 */
const TRANSFORMATIONS = [
  { name: "Original", amount: "", transform: "" },
  { name: "Scale", amount: "1.3 by 0.8", transform: "scale(1.3 0.8)" },
  { name: "Shift", amount: "0.4 radii", transform: "translate(0.32 -0.24)" },
  { name: "Rotation", amount: "25°", transform: "rotate(25)" },
  { name: "Shear", amount: "20°", transform: "skewX(20)" },
];
const ROW_TITLE_WIDTH = 50;
const TITLE_HEIGHT = 16;
const TRANSFORMED_SHAPE_COLOR = "#4477AA";

/**
 * A shape's fill and outline paths. Translating by `-center` and scaling by `zoom` normalizes the shape's radius to
 * about 1.
 */
interface Shape {
  readonly name: string;
  readonly fillPath: string;
  readonly outlinePath: string;
  readonly zoom: number;
  readonly center: readonly [number, number];
}

const SQUARE_PATH = "M-1 -1H1V1H-1Z";

function traceMedianCell(mask: Mask): Shape {
  const { area, left, right, top, bottom, centerX, centerY } = computeCellGeometry(mask);
  const medianArea = median(area);
  const cell = area.reduce(
    (bestIndex, cellArea, index) =>
      Math.abs(cellArea - medianArea) < Math.abs(area[bestIndex] - medianArea) ? index : bestIndex,
    0,
  );
  const box = { x: left[cell], y: top[cell], width: right[cell] - left[cell], height: bottom[cell] - top[cell] };
  // A margin of one pixel closes the outline.
  const width = box.width + 2;
  const inside = new Uint8Array(width * (box.height + 2));
  const squares = [];
  for (const [pixel, label] of labelsInWindow(mask, box).entries()) {
    const [x, y] = [(pixel % box.width) + 1, Math.floor(pixel / box.width) + 1];
    if (label !== mask.labels[cell]) continue;
    inside[y * width + x] = 1;
    squares.push(`M${x} ${y}h1v1h-1z`);
  }
  return {
    name: "Cell",
    fillPath: squares.join(""),
    outlinePath: traceLabelBorders(inside, width, box.height + 2),
    zoom: 2.2 / Math.max(box.width, box.height),
    center: [centerX[cell] - box.x + 1.5, centerY[cell] - box.y + 1.5],
  };
}

/**
 * Draws each affine transformation separately, applied to a square and to the cell of `mask` whose area is closest to
 * the median.
 */
export function drawAffineTransformations(mask: Mask): Picture {
  const size = (FIGURE_WIDTH - ROW_TITLE_WIDTH) / TRANSFORMATIONS.length;
  const unit = size / 4;
  const square: Shape = { name: "Square", fillPath: SQUARE_PATH, outlinePath: SQUARE_PATH, zoom: 0.9, center: [0, 0] };
  const drawShape = ({ fillPath, outlinePath, zoom, center }: Shape, transform: string, fill: string, stroke: string) =>
    createSvgElement(
      "g",
      { transform: `scale(${unit}) ${transform} scale(${zoom}) translate(${-center[0]} ${-center[1]})` },
      createSvgElement("path", { d: fillPath, fill, "fill-opacity": 0.35 }) +
        createSvgElement("path", {
          d: outlinePath,
          fill: "none",
          stroke,
          "stroke-linecap": "square",
          "stroke-width": `${1 / unit / zoom}`,
        }),
    );
  const getColumnCenter = (column: number) => ROW_TITLE_WIDTH + (column + 0.5) * size;
  const titles = TRANSFORMATIONS.map(({ name, amount }, column) =>
    createTextElement(amount ? `${name}, ${amount}` : name, getColumnCenter(column), 11, { "text-anchor": "middle" }),
  );
  const rows = [square, traceMedianCell(mask)].flatMap((shape, row) => {
    const y = TITLE_HEIGHT + (row + 0.5) * size * 0.85;
    const panels = TRANSFORMATIONS.map(({ transform }, column) =>
      createTranslatedGroup(
        getColumnCenter(column),
        y,
        drawShape(shape, "", "#CCCCCC", "#888888") +
          drawShape(shape, transform, TRANSFORMED_SHAPE_COLOR, TRANSFORMED_SHAPE_COLOR),
      ),
    );
    return [createTextElement(shape.name, 0, y + 3), ...panels];
  });
  const data = tableFromRecords(TRANSFORMATIONS.slice(1).map(({ name, amount }) => ({ transformation: name, amount })));
  return { width: FIGURE_WIDTH, height: TITLE_HEIGHT + 1.7 * size, svg: [...titles, ...rows].join(""), data };
}
