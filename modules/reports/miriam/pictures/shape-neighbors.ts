import type { Picture } from "../../../data/picture.ts";
import { forEachShapeRun, getShapeRuns, SHAPE_SIDE_LENGTH, type Shapes } from "../../../data/shapes.ts";
import { roundCoordinate } from "../../../io/render/svg.ts";
import { selectEvenlySpacedRows } from "../../../numerics/distances.ts";
import { createPalette } from "../../../plot/palette.ts";
import {
  createSvgElement,
  createTextElement,
  createTranslatedGroup,
  FIGURE_WIDTH,
} from "../../../plot/pictures/svg-elements.ts";
import type { EmbeddingPoints } from "./embedding-maps.ts";

/**
 * An example cell followed by its nearest neighbors by shape. `row` is the row index in the embedding, and `iou` is the
 * intersection over union with the example's shape.
 */
type NeighborList = readonly { readonly row: number; readonly shape: number; readonly iou: number }[];

const MAP_SIDE = 210;
const MAP_PADDING = 9;
const MARGIN = 15;
const GALLERY_LEFT = MARGIN + MAP_SIDE + 26;
const EXAMPLE_GAP = 10;
const MAX_TILE_SIZE = 46;
const CAPTION_HEIGHT = 14;
const MAX_BACKGROUND_POINTS = 8000;

function createShapePath(shapes: Shapes, shape: number): string {
  const runPaths: string[] = [];
  forEachShapeRun(getShapeRuns(shapes, shape), (y, start, end) => {
    if (end > start) runPaths.push(`M${start} ${y}H${end}v1H${start}z`);
  });
  return runPaths.join("");
}

/** Returns a function that projects an embedding row into the map's frame, with the same scale on both axes. */
function createProjection({ x, y }: EmbeddingPoints): (row: number) => { cx: number; cy: number } {
  const [xRange, yRange] = [x, y].map((values) => {
    const low = values.reduce((min, value) => Math.min(min, value));
    const high = values.reduce((max, value) => Math.max(max, value));
    return { middle: (low + high) / 2, extent: high - low };
  });
  const scale = (MAP_SIDE - 2 * MAP_PADDING) / (Math.max(xRange.extent, yRange.extent) || 1);
  return (row) => ({
    cx: MAP_SIDE / 2 + scale * (x[row] - xRange.middle),
    cy: MAP_SIDE / 2 - scale * (y[row] - yRange.middle),
  });
}

function drawMap(points: EmbeddingPoints, neighborLists: readonly NeighborList[], colors: readonly string[]): string {
  const project = createProjection(points);
  const backgroundPoints = Array.from(selectEvenlySpacedRows(points.x.length, MAX_BACKGROUND_POINTS), project).map(
    ({ cx, cy }) => `M${roundCoordinate(cx)} ${roundCoordinate(cy)}h.01`,
  );
  const marks = neighborLists.flatMap((neighborList, index) =>
    neighborList.map(({ row }) =>
      createSvgElement("circle", { ...project(row), r: 2.2, fill: colors[index], stroke: "#fff", "stroke-width": 0.4 }),
    ),
  );
  const examples = neighborLists.map(([{ row }]) => project(row));
  const numbers = examples.flatMap(({ cx, cy }, index) => {
    // The example's number is offset toward the center of the map, or away from it if the number would overlap another
    // example.
    const inwardOffset = cx < MAP_SIDE / 2 ? 11 : -11;
    const isOccupied = examples.some(
      (other, otherIndex) => otherIndex !== index && Math.hypot(other.cx - cx - inwardOffset, other.cy - cy) < 11,
    );
    const x = isOccupied ? cx - inwardOffset : cx + inwardOffset;
    const text = { "text-anchor": "middle", "font-weight": "bold" };
    return [
      createSvgElement("circle", { cx, cy, r: 3, fill: colors[index], stroke: "#000", "stroke-width": 0.8 }),
      createTextElement(String(index + 1), x, cy + 3, { ...text, stroke: "#fff", "stroke-width": 2.5 }),
      createTextElement(String(index + 1), x, cy + 3, text),
    ];
  });
  return [
    createSvgElement("rect", {
      width: MAP_SIDE,
      height: MAP_SIDE,
      fill: "none",
      stroke: "#888888",
      "stroke-width": 0.6,
    }),
    createSvgElement("path", {
      d: backgroundPoints.join(""),
      stroke: "#CCCCCC",
      "stroke-width": 1.8,
      "stroke-linecap": "round",
    }),
    ...marks,
    ...numbers,
    createTextElement("t-SNE 1", MAP_SIDE / 2, MAP_SIDE + 12, { "text-anchor": "middle" }),
    createTextElement("t-SNE 2", -MAP_SIDE / 2, -5, { "text-anchor": "middle", transform: "rotate(-90)" }),
  ].join("");
}

function drawNeighborRow(shapes: Shapes, neighborList: NeighborList, tileSize: number, fill: string): string {
  const side = 0.88 * tileSize;
  const tiles = neighborList.map(({ shape, iou }, rank) => {
    const transform = `scale(${(side / SHAPE_SIDE_LENGTH).toPrecision(4)})`;
    const shapeElement = createSvgElement("path", {
      d: createShapePath(shapes, shape),
      transform,
      fill,
      opacity: rank === 0 ? 1 : 0.65,
    });
    if (rank === 0) return shapeElement;
    const caption = createTextElement(iou.toFixed(2), side / 2, side + 9, {
      "text-anchor": "middle",
      "font-size": 7,
      fill: "#555555",
    });
    return createTranslatedGroup(EXAMPLE_GAP + rank * tileSize, 0, shapeElement + caption);
  });
  return tiles.join("");
}

/** Draws the shape embedding on the left, and a row of shapes for each of `neighborLists` on the right. */
export function drawShapeNeighbors(
  shapes: Shapes,
  points: EmbeddingPoints,
  neighborLists: readonly NeighborList[],
  neighborCount: number,
): Picture {
  const palette = createPalette({});
  const colors = neighborLists.map((_, index) => palette("example", index));
  const tileSize = Math.min(MAX_TILE_SIZE, (FIGURE_WIDTH - GALLERY_LEFT - EXAMPLE_GAP) / (neighborCount + 1));
  const rowHeight = Math.max(MAP_SIDE / neighborLists.length, tileSize + CAPTION_HEIGHT);
  const rows = neighborLists.map((neighborList, index) =>
    createTranslatedGroup(
      GALLERY_LEFT,
      MARGIN + (index + 0.5) * rowHeight - (tileSize + CAPTION_HEIGHT) / 2 + 4,
      createTextElement(String(index + 1), -12, 0.44 * tileSize + 3, { "font-weight": "bold" }) +
        drawNeighborRow(shapes, neighborList, tileSize, colors[index]),
    ),
  );
  const titles = [
    createTextElement("Shape map", MARGIN, 10),
    createTextElement("Cell", GALLERY_LEFT + 0.44 * tileSize, 10, { "text-anchor": "middle" }),
    createTextElement("Nearest shapes by code, with their overlap (IoU)", GALLERY_LEFT + EXAMPLE_GAP + tileSize, 10),
  ];
  return {
    width: FIGURE_WIDTH,
    height: 2 * MARGIN + neighborLists.length * rowHeight,
    svg: [...titles, createTranslatedGroup(MARGIN, MARGIN, drawMap(points, neighborLists, colors)), ...rows].join(""),
  };
}
