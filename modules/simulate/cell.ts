import type { Random } from "../numerics/random.ts";
import { TissueZone } from "./anatomy.ts";
import { CELL_MORPHOLOGIES, type CellType, EPITHELIAL_CELL_TYPES } from "./cell-types.ts";
import type { Ellipse } from "./ellipse.ts";

export interface Cell extends Ellipse {
  readonly type: CellType;
  /** Hash key for all of the cell's subsequent random values. */
  readonly key: number;
  /** Whether this is a columnar cell that the section cuts transversely, above its nucleus. */
  readonly apical?: boolean;
}

export function createCell(type: CellType, shape: Ellipse, random: Random): Cell {
  const { x, y, cos, sin, radiusU, radiusV } = shape;
  return { x, y, cos, sin, radiusU, radiusV, type, key: random.uint32() | 0 };
}

export function getAllowedZones(type: CellType): number {
  if (type === "Hepatocyte/tumour") return TissueZone.plate;
  return EPITHELIAL_CELL_TYPES.has(type) || type === "Vascular endothelial"
    ? TissueZone.wall
    : TissueZone.stroma | TissueZone.sinusoid | TissueZone.plate;
}

/** Returns the half-width and half-height of a bounding box of all pixels that `cell` can occupy. */
export function computeHalfExtents(cell: Cell): [x: number, y: number] {
  const { maxExtent, roughness } = CELL_MORPHOLOGIES[cell.type];
  const computeExtent = (directionU: number, directionV: number) =>
    maxExtent * Math.sqrt((cell.radiusU * directionU) ** 2 + (cell.radiusV * directionV) ** 2) + 3 * roughness;
  return [computeExtent(cell.cos, cell.sin), computeExtent(cell.sin, cell.cos)];
}
