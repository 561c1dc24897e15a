import type { Image, Window } from "../../../data/image.ts";
import { cellAreas, labelsInWindow, type Mask } from "../../../data/mask.ts";
import { fillHoles } from "../../../morphology/components.ts";
import { computeClosing, erode } from "../../../morphology/disk.ts";
import { median } from "../../../numerics/statistics.ts";

const BLOCKS_PER_DIAMETER = 4;
/**
 * Radius of the morphological closing, in cell diameters. Gaps up to twice this radius in width, and enclosed holes,
 * belong to the annotated region.
 */
const CLOSING_RADIUS = 2;

/** The region of an image in which cells were annotated, approximated on a grid of square blocks. */
export class AnnotatedRegion {
  private readonly blockSize: number;
  private readonly blocksPerRow: number;
  private readonly blocks: Uint8Array;
  private readonly mask: Mask;

  constructor(mask: Mask, extent: "with gaps" | "cells only") {
    this.mask = mask;
    const diameter = 2 * Math.sqrt(median(cellAreas(mask)) / Math.PI);
    this.blockSize = Math.ceil(diameter / BLOCKS_PER_DIAMETER);
    this.blocksPerRow = Math.ceil(mask.width / this.blockSize);
    const occupiedBlocks = new Uint8Array(this.blocksPerRow * Math.ceil(mask.height / this.blockSize));
    for (let y = 0; extent === "with gaps" && y < mask.height; y++) {
      for (let run = mask.firstRun[y]; run < mask.firstRun[y + 1]; run++) {
        occupiedBlocks.fill(
          1,
          this.getBlockIndex(mask.runStart[run], y),
          this.getBlockIndex(mask.runEnd[run] - 1, y) + 1,
        );
      }
    }
    const closedBlocks = fillHoles(
      computeClosing(occupiedBlocks, this.blocksPerRow, CLOSING_RADIUS * BLOCKS_PER_DIAMETER),
      this.blocksPerRow,
    );
    // The erosion removes the outermost blocks, which extend past the cells that occupy them.
    this.blocks = erode(closedBlocks, this.blocksPerRow, 1);
  }

  /** Returns the pixels of `window`: 255 in the cells and the gaps between them, and 0 outside the annotated region. */
  read(window: Window): Uint8Array {
    const cells = labelsInWindow(this.mask, window);
    const region = new Uint8Array(cells.length);
    for (let y = window.y, pixel = 0; y < window.y + window.height; y++) {
      for (let x = window.x; x < window.x + window.width; x++, pixel++) {
        if (cells[pixel] !== 0 || this.blocks[this.getBlockIndex(x, y)] !== 0) region[pixel] = 255;
      }
    }
    return region;
  }

  toImage(pixelSize: number): Image {
    const { width, height } = this.mask;
    return { width, height, pixelSize, channels: ["known"], read: (_, window) => this.read(window) };
  }

  private getBlockIndex(x: number, y: number): number {
    return Math.floor(y / this.blockSize) * this.blocksPerRow + Math.floor(x / this.blockSize);
  }
}
