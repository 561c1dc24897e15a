import type { Image, Window } from "../../../data/image.ts";
import type { Picture } from "../../../data/picture.ts";
import { tableFromRecords } from "../../../data/table.ts";
import { countForeground } from "../../../morphology/plane.ts";
import { traceLabelBorders } from "../../../plot/pictures/outline.ts";
import { createTextElement, createTranslatedGroup, FIGURE_WIDTH } from "../../../plot/pictures/svg-elements.ts";
import { drawTiles, type Tile } from "../../../plot/pictures/tiles.ts";
import { cropToWindow as cropPlane } from "../../../segment/resegment/cell-patch.ts";
import { computeResegmentationStages, type ResegmentationInputs } from "../../../segment/resegment/resegment.ts";
import { alphaBlendLayers, BLUE, type ColorLayer, GRAY, RED, WHITE, YELLOW } from "./composite.ts";
import { readClassProbability } from "./stages.ts";

type CellCut = NonNullable<ReturnType<typeof computeResegmentationStages>> & { readonly label: number };

/** The maximum number of split cells that are scored as candidate examples. The limit bounds the running time. */
const MAX_CANDIDATES = 300;
const REGION_COLORS = ["#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377"];

const countRegions = ({ pieces }: CellCut) => pieces.reduce((maxRegion, region) => Math.max(maxRegion, region), 0);

/**
 * Scores the suitability of `cut` as an example. The score increases with fewer regions, a larger minimum region area,
 * and more pixels of membrane extension.
 */
function scoreExampleCut(cut: CellCut): number {
  const areas = Array.from(
    { length: countRegions(cut) },
    (_, index) => cut.pieces.filter((region) => region === index + 1).length,
  );
  return (
    (Math.min(...areas) * Math.sqrt(1 + Math.min(countForeground(cut.extensions), countForeground(cut.paths)))) /
    areas.length
  );
}

const crossesImageBorder = ({ x, y, width, height }: Window, size: Pick<Image, "width" | "height">) =>
  x < 0 || y < 0 || x + width > size.width || y + height > size.height;

/**
 * Returns up to `count` cells that resegmentation splits into several regions, in descending order of
 * `scoreExampleCut`.
 */
export function selectExampleCellSplits(inputs: ResegmentationInputs, count: number): CellCut[] {
  const candidates: { cut: CellCut; score: number }[] = [];
  for (let cell = 0; cell < inputs.mask.labels.length && candidates.length < MAX_CANDIDATES; cell++) {
    const stages = computeResegmentationStages(inputs, cell);
    const cut = stages && { ...stages, label: inputs.mask.labels[cell] };
    if (cut && countRegions(cut) > 1)
      candidates.push({ cut, score: crossesImageBorder(cut.window, inputs.mask) ? 0 : scoreExampleCut(cut) });
  }
  candidates.sort((a, b) => b.score - a.score);
  return candidates.slice(0, count).map(({ cut }) => cut);
}

/** Crops `plane`, which covers `sourceWindow`, to `targetWindow`. Both windows are in image coordinates. */
function cropToWindow(plane: ArrayLike<number>, sourceWindow: Window, targetWindow: Window): Uint8Array {
  return cropPlane(Uint8Array.from(plane), sourceWindow.width, {
    ...targetWindow,
    x: targetWindow.x - sourceWindow.x,
    y: targetWindow.y - sourceWindow.y,
  });
}

function createStepTiles(cut: CellCut, square: Window, probabilities: Image): Tile[] {
  const cropToSquare = (plane: ArrayLike<number>) => cropToWindow(plane, cut.window, square);
  const [x, y] = [Math.max(square.x, 0), Math.max(square.y, 0)];
  const [right, bottom] = [
    Math.min(square.x + square.width, probabilities.width),
    Math.min(square.y + square.height, probabilities.height),
  ];
  const clippedWindow = { x, y, width: right - x, height: bottom - y };
  const probability =
    readClassProbability(probabilities, "membrane", clippedWindow)?.map((fraction) => 255 * fraction) ?? [];
  const membrane = Float64Array.from(cropToWindow(probability, clippedWindow, square), (value) => value / 255);
  const nuclei: ColorLayer = ["", BLUE, cropToSquare(cut.nuclei.map((nucleus, pixel) => nucleus && cut.inside[pixel]))];
  const createCellTile = (title: string, ...layers: ColorLayer[]): Tile => ({
    title,
    ...alphaBlendLayers(["", GRAY, cropToSquare(cut.inside)], nuclei, ...layers),
    outlines: [],
  });
  const traceOutline = (plane: ArrayLike<number>, color: string) => [
    { path: traceLabelBorders(cropToSquare(plane), square.width, square.height), color, width: 0.9 },
  ];
  const pieces = REGION_COLORS.map(
    (color, index): ColorLayer => [
      "",
      color,
      cropToSquare(cut.pieces.map((region) => Number((region - 1) % REGION_COLORS.length === index))),
    ],
  );
  return [
    {
      title: "Watershed cell",
      ...alphaBlendLayers(["Probability of membrane", WHITE, membrane], nuclei),
      outlines: traceOutline(cut.inside, YELLOW),
    },
    {
      ...createCellTile("Internal membrane", ["", RED, cropToSquare(cut.internal)]),
      keys: [
        ["Nucleus", BLUE],
        ["Membrane", RED],
      ],
    },
    createCellTile("Thinned", ["", RED, cropToSquare(cut.thinned)]),
    createCellTile("Longest paths", ["", RED, cropToSquare(cut.paths)]),
    createCellTile("Extended", ["Added", YELLOW, cropToSquare(cut.extensions)], ["", RED, cropToSquare(cut.paths)]),
    { title: "Cut", ...alphaBlendLayers(...pieces), outlines: traceOutline(cut.pieces, WHITE) },
  ];
}

/** Draws a row of resegmentation steps for each of `cuts`, with a scale bar for each row. */
export async function drawCellCuts(
  cuts: readonly CellCut[],
  probabilities: Image,
  pixelSize?: number,
): Promise<Picture> {
  if (cuts.length === 0) {
    return {
      width: FIGURE_WIDTH,
      height: 18,
      svg: createTextElement(
        "No cell of this sample has enough membrane inside it to be cut, so there are no steps to show.",
        0,
        12,
      ),
    };
  }
  const rows: Picture[] = [];
  for (const cut of cuts) {
    const { x, y, width, height } = cut.window;
    const side = Math.max(width, height);
    const square = { x: x - ((side - width) >> 1), y: y - ((side - height) >> 1), width: side, height: side };
    const steps = createStepTiles(cut, square, probabilities);
    rows.push(await drawTiles(steps, square, steps.length, pixelSize));
  }
  const { height } = rows[0];
  return {
    width: FIGURE_WIDTH,
    height: rows.length * height,
    svg: rows.map(({ svg }, row) => createTranslatedGroup(0, row * height, svg)).join(""),
    data: tableFromRecords(
      cuts.map((cut) => ({ watershed_cell: cut.label, ...cut.window, pieces: countRegions(cut) })),
    ),
  };
}
