import { InputError } from "../../engine/module/index.ts";
import { assertOneChannel, assertSameSize } from "../data/dimension-checks.ts";
import type { Image, Window } from "../data/image.ts";
import type { Mask } from "../data/mask.ts";
import { relabelRuns } from "../data/mask-builder.ts";
import { computeCellGeometry } from "../data/mask-geometry.ts";
import { assertValidMask } from "../data/mask-validation.ts";
import { numberColumn, numbersNamed, type Table, tableFromRecords, takeRows } from "../data/table.ts";
import { padWindow, readBinaryWindow, sliceBandRows, splitIntoTallBands } from "../data/windows.ts";
import { compareMasks } from "../masks/compare-masks.ts";
import { mean } from "../numerics/statistics.ts";
import { dilateBySquare, findBorderPixels, isMask, type OutlineSource } from "./outlines.ts";

/** Counts of the scored pixels in `box` that lie on the dilated borders of the reference, of the mask, and of both. */
interface BorderOverlap {
  readonly box: Window;
  reference: number;
  mask: number;
  intersection: number;
  isCenterExcluded: boolean;
  readonly center: readonly [x: number, y: number];
}

interface BorderScoringOptions {
  readonly dilation: number;
  readonly leaveOut?: Image;
}

function createEmptyOverlap(box: Window, center: BorderOverlap["center"] = [box.x, box.y]): BorderOverlap {
  return { box, center, reference: 0, mask: 0, intersection: 0, isCenterExcluded: false };
}

const computeDice = ({ reference, mask, intersection }: BorderOverlap) => (2 * intersection) / (reference + mask);
const computeJaccard = ({ reference, mask, intersection }: BorderOverlap) =>
  intersection / (reference + mask - intersection);

/** Accumulates the pixel counts of each of `overlaps`, processing the image in bands of rows. */
function countBorderOverlaps(
  reference: OutlineSource,
  mask: OutlineSource,
  overlaps: BorderOverlap[],
  options: BorderScoringOptions,
): void {
  const { dilation, leaveOut } = options;
  const pending = overlaps.toSorted((a, b) => b.box.y - a.box.y);
  let active: BorderOverlap[] = [];
  for (const band of splitIntoTallBands(mask, dilation >> 1)) {
    const paddedBand = padWindow(band, dilation >> 1, mask);
    const excluded = leaveOut && readBinaryWindow(leaveOut, paddedBand);
    // Excluded pixels are cleared before and after dilation, so that no border dilates out of or into the excluded
    // region.
    const clearExcluded = (pixels: Uint8Array) =>
      excluded ? pixels.map((isSet, index) => isSet & ~excluded[index]) : pixels;
    const [referenceBorders, maskBorders] = [reference, mask].map((outlines) =>
      sliceBandRows(
        clearExcluded(dilateBySquare(clearExcluded(findBorderPixels(outlines, paddedBand)), band.width, dilation)),
        paddedBand,
        band,
      ),
    );
    const bottom = band.y + band.height;
    while (pending.length > 0 && pending[pending.length - 1].box.y < bottom)
      active.push(pending.pop() as BorderOverlap);
    for (const overlap of active) {
      accumulateBand(overlap, band, referenceBorders, maskBorders);
      const [x, y] = overlap.center;
      if (excluded && y >= band.y && y < bottom)
        overlap.isCenterExcluded = excluded[(y - paddedBand.y) * band.width + x] > 0;
    }
    active = active.filter(({ box }) => box.y + box.height > bottom);
  }
}

function accumulateBand(overlap: BorderOverlap, band: Window, reference: Uint8Array, mask: Uint8Array): void {
  const { box } = overlap;
  for (let y = Math.max(box.y, band.y); y < Math.min(box.y + box.height, band.y + band.height); y++) {
    const start = (y - band.y) * band.width + box.x;
    for (let index = start; index < start + box.width; index++) {
      overlap.reference += reference[index];
      overlap.mask += mask[index];
      overlap.intersection += reference[index] & mask[index];
    }
  }
}

/**
 * Scores the cell borders of `mask` against `reference` by the Dice and Jaccard indices: overall, per tile and per
 * cell. The cells are those of `reference` if it is a mask, and those of `mask` otherwise.
 */
export function compareBorders(
  reference: OutlineSource,
  mask: Mask,
  options: BorderScoringOptions & { readonly tile: number; readonly skipEmpty?: boolean },
): Record<"scores" | "tiles" | "cells", Table> {
  assertSameSize({ reference, mask, "leave_out image": options.leaveOut });
  assertOneChannel("leave_out image", options.leaveOut);
  if (isMask(reference)) assertValidMask(reference);
  else assertOneChannel("image of borders", reference);
  const tiles = createTileOverlaps(mask, options.tile);
  const maskCells = createCellOverlaps(mask);
  const referenceCells = isMask(reference) ? createCellOverlaps(reference) : [];
  countBorderOverlaps(reference, mask, [...tiles, ...maskCells, ...referenceCells], options);
  const tissueTiles = tiles.filter((tile) => tile.reference > 0);
  // A sample whose whole reference is its training mask has nothing left to score, which is not an error.
  const isAllExcluded = isMask(reference) && referenceCells.every(({ isCenterExcluded }) => isCenterExcluded);
  if (tissueTiles.length === 0 && !isAllExcluded) {
    throw new InputError(
      'The reference has no borders to score. Check that it is not empty or entirely excluded by "leave_out".',
    );
  }
  const cells = isMask(reference)
    ? buildCellScoreTable(reference, referenceCells)
    : buildCellScoreTable(mask, maskCells);
  const totalOverlap = sumOverlaps(tiles);
  const computeCellMean = (name: string) => (cells.rows > 0 ? mean(numbersNamed(cells, name)) : 0);
  const scores = {
    border_dice: computeDice(totalOverlap),
    border_jaccard: computeJaccard(totalOverlap),
    tile_dice: mean(tissueTiles.map(computeDice)),
    tile_jaccard: mean(tissueTiles.map(computeJaccard)),
    cell_dice: computeCellMean("dice"),
    cell_jaccard: computeCellMean("jaccard"),
    // `f1_matched` is NaN if `reference` is a border image, so that score tables for both kinds of reference have the
    // same columns and can be concatenated.
    f1_matched: isMask(reference)
      ? computeMatchedF1(removeExcludedCells(reference, referenceCells), removeExcludedCells(mask, maskCells))
      : Number.NaN,
  };
  const tileRecords = tissueTiles.map((tile) => ({
    x: tile.box.x,
    y: tile.box.y,
    dice: computeDice(tile),
    jaccard: computeJaccard(tile),
  }));
  const isSkipped = isAllExcluded || (options.skipEmpty && mask.labels.length === 0);
  return {
    scores: tableFromRecords(isSkipped ? [] : [scores], Object.keys(scores)),
    tiles: tableFromRecords(isSkipped ? [] : tileRecords, ["x", "y", "dice", "jaccard"]),
    cells: isSkipped ? takeRows(cells, new Uint32Array()) : cells,
  };
}

function createTileOverlaps({ width, height }: Mask, tileSize: number): BorderOverlap[] {
  const tiles: BorderOverlap[] = [];
  for (let y = 0; y < height; y += tileSize) {
    for (let x = 0; x < width; x += tileSize) {
      tiles.push(
        createEmptyOverlap({ x, y, width: Math.min(tileSize, width - x), height: Math.min(tileSize, height - y) }),
      );
    }
  }
  return tiles;
}

function createCellOverlaps(mask: Mask): BorderOverlap[] {
  const { left, right, top, bottom, centerX, centerY } = computeCellGeometry(mask);
  return Array.from(left, (x, cell) => {
    const box = { x, y: top[cell], width: right[cell] - x, height: bottom[cell] - top[cell] };
    return createEmptyOverlap(box, [Math.round(centerX[cell]), Math.round(centerY[cell])]);
  });
}

function sumOverlaps(tiles: readonly BorderOverlap[]): BorderOverlap {
  const sumCounts = (field: "reference" | "mask" | "intersection") => tiles.reduce((sum, tile) => sum + tile[field], 0);
  return {
    ...tiles[0],
    reference: sumCounts("reference"),
    mask: sumCounts("mask"),
    intersection: sumCounts("intersection"),
  };
}

function buildCellScoreTable({ labels, origin }: Mask, cells: readonly BorderOverlap[]): Table {
  const isScored = ({ isCenterExcluded, reference, mask }: BorderOverlap) => !isCenterExcluded && reference + mask > 0;
  const scored = cells.filter(isScored);
  const scoredLabels = labels.filter((_, cell) => isScored(cells[cell]));
  const columns = [
    numberColumn("cell", scoredLabels, "key"),
    numberColumn("dice", scored.map(computeDice)),
    numberColumn("jaccard", scored.map(computeJaccard)),
  ];
  return { rows: scored.length, columns, origins: [origin] };
}

function removeExcludedCells(mask: Mask, cells: readonly BorderOverlap[]): Mask {
  return relabelRuns(
    mask,
    (run) => (cells[mask.runCell[run]].isCenterExcluded ? 0 : mask.labels[mask.runCell[run]]),
    "",
  );
}

function computeMatchedF1(reference: Mask, mask: Mask): number {
  if (reference.labels.length === 0) return 0;
  return numbersNamed(compareMasks(reference, mask).scores, "f1_matched")[0] / 100;
}
