import { Random } from "../numerics/random.ts";
import { Anatomy, computeTubeDepths, MAX_STRUCTURE_DISTANCE, type StructureDepths, type Tube } from "./anatomy.ts";
import type { Niche } from "./cell-types.ts";
import { computeEllipseDepth, createEllipse, type Ellipse, type Point, shrinkEllipse } from "./ellipse.ts";
import { clampToUnit, sampleRotatedNoise } from "./noise.ts";

/** A portal tract: a region of stroma that contains ducts, vessels and a lymphoid aggregate. */
interface Tract {
  readonly stroma: Ellipse;
  readonly aggregate: Ellipse;
  readonly tubes: readonly Tube[];
}

/** Side of the grid squares, in micrometers. Each square contains one portal tract. */
const TRACT_SPACING = 330;
/**
 * Maximum offset of a tract from its square's center, as a fraction of `TRACT_SPACING`. Tubes of different tracts
 * cannot intersect.
 */
const JITTER = 0.15;

const TUBES = [
  { kind: "duct", lumen: [12, 22], wall: [16, 22] },
  { kind: "vessel", lumen: [14, 24], wall: [3.5, 4.2] },
  { kind: "duct", lumen: [6, 13], wall: [13, 17] },
  { kind: "vessel", lumen: [6, 10], wall: [4.5, 5.5] },
  { kind: "duct", lumen: [3.5, 6], wall: [9, 12] },
  { kind: "vessel", lumen: [4, 8], wall: [3.5, 4.5] },
  { kind: "vessel", lumen: [3, 5], wall: [3.5, 4.5] },
] as const;
const MAX_TUBE_DISTANCE = TRACT_SPACING * (0.5 - JITTER) - 6;
const MAX_ATTEMPTS = 60;
const CLEARANCE = 2;

function createTract(key: number, column: number, row: number): Tract {
  const random = new Random([key, column, row]);
  const [x, y] = [column, row].map((index) => (index + 0.5 + random.uniform(-JITTER, JITTER)) * TRACT_SPACING);
  const stroma = createEllipse(x, y, random.uniform(78, 108), random.uniform(1, 2.2), random.uniform(0, Math.PI));
  const aggregate = drawEllipseNear(stroma, random.uniform(48, 62), random.uniform(38, 58), random);
  const tubes: Tube[] = [];
  for (const { kind, lumen, wall } of TUBES) {
    const thickness = random.uniform(wall[0], wall[1]);
    const radius = thickness + random.uniform(lumen[0], lumen[1]);
    const obstacles = [shrinkEllipse(aggregate, 18), ...tubes.map((tube) => tube.outer)];
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const outer = drawEllipseNear(stroma, random.uniform(15, 100 - radius), radius, random);
      const isInvalid =
        outer.radiusV < thickness + 2 || Math.hypot(outer.x - x, outer.y - y) + outer.radiusU > MAX_TUBE_DISTANCE;
      if (isInvalid || obstacles.some((obstacle) => isTooClose(outer, obstacle))) continue;
      tubes.push({ kind, outer, lumen: shrinkEllipse(outer, thickness) });
      break;
    }
  }
  return { stroma, aggregate, tubes };
}

function drawEllipseNear(center: Ellipse, distance: number, radius: number, random: Random): Ellipse {
  const bearing = random.uniform(0, 2 * Math.PI);
  const x = center.x + distance * Math.cos(bearing);
  const y = center.y + distance * Math.sin(bearing);
  return createEllipse(x, y, radius, random.uniform(1, 2.1), bearing + random.uniform(1, 2.2));
}

function isTooClose(shape: Ellipse, obstacle: Ellipse): boolean {
  return computeEllipseDepth(obstacle, shape.x, shape.y) > -shape.radiusU - CLEARANCE;
}

const SINUSOID_SPACING = 42;

/** Liver anatomy: plates of hepatocytes, separated by sinusoids, around portal tracts. */
export class Liver extends Anatomy {
  readonly areaPerCell = 128;
  protected readonly warp = { amplitude: 2.6, wavelength: 42 };
  private readonly tracts = new Map<number, Tract>();

  computeDepths(x: number, y: number): StructureDepths {
    const layoutPoint = this.toLayoutPoint(x, y);
    const { lumen, tube } = computeTubeDepths(this.getTract(layoutPoint.x, layoutPoint.y).tubes, layoutPoint);
    const stroma = Math.max(
      this.computeTractDepth(layoutPoint) + 9 * sampleRotatedNoise(this.key + 2, x, y, 85),
      tube + 5,
    );
    return {
      lumen,
      tube,
      stroma,
      plate: stroma > MAX_STRUCTURE_DISTANCE / 4 ? -stroma : Math.min(-stroma, this.computePlateDepth(x, y)),
    };
  }

  listTubes(side: number): Tube[] {
    const tubes: Tube[] = [];
    for (let y = 0; y < side; y += TRACT_SPACING) {
      for (let x = 0; x < side; x += TRACT_SPACING) tubes.push(...this.getTract(x, y).tubes);
    }
    return tubes;
  }

  drawNiche(x: number, y: number, random: Random): Niche | undefined {
    const { tube, stroma, plate } = this.computeDepths(x, y);
    if (tube > -1.5) return undefined;
    if (stroma > 0) {
      const depth = computeEllipseDepth(this.getTract(x, y).aggregate, x, y) + 5 * random.normal();
      if (depth > 0) return depth > 19 ? "follicle" : "mantle";
      return random.uniform() < 0.36 + 0.11 * sampleRotatedNoise(this.key + 6, x, y, 60) ? "stroma" : undefined;
    }
    if (plate < 0) return random.uniform() < 0.6 ? "sinusoid" : undefined;
    if (plate < 2.5) return undefined;
    return random.uniform() < 0.1 * this.computeTumorFraction(x, y) ? "tumour" : "plate";
  }

  private getTract(x: number, y: number): Tract {
    const column = Math.floor(x / TRACT_SPACING);
    const row = Math.floor(y / TRACT_SPACING);
    const squareKey = row * 4096 + column;
    let tract = this.tracts.get(squareKey);
    if (!tract) {
      tract = createTract(this.key, column, row);
      this.tracts.set(squareKey, tract);
    }
    return tract;
  }

  /**
   * Returns the maximum signed distance, positive inside, to the four nearest tracts, because a tract's stroma can
   * extend into adjacent squares.
   */
  private computeTractDepth({ x, y }: Point): number {
    let depth = Number.NEGATIVE_INFINITY;
    for (let corner = 0; corner < 4; corner++) {
      const tract = this.getTract(x + ((corner & 1) - 0.5) * TRACT_SPACING, y + ((corner >> 1) - 0.5) * TRACT_SPACING);
      depth = Math.max(depth, computeEllipseDepth(tract.stroma, x, y), computeEllipseDepth(tract.aggregate, x, y));
    }
    return depth;
  }

  computeTumorFraction(x: number, y: number): number {
    return clampToUnit(2.5 * (sampleRotatedNoise(this.key + 3, x, y, 300) - 0.45));
  }

  /**
   * Returns the signed distance to a plate's boundary. Sinusoids follow the zero contours of a noise field; their width
   * varies, sometimes to zero, and is mostly zero in a tumor.
   */
  private computePlateDepth(x: number, y: number): number {
    const centerlineDistance =
      (Math.abs(sampleRotatedNoise(this.key + 4, x, y, SINUSOID_SPACING)) * SINUSOID_SPACING) / 4;
    return (
      centerlineDistance -
      2.7 -
      1.1 * sampleRotatedNoise(this.key + 5, x, y, 27) +
      2.6 * this.computeTumorFraction(x, y)
    );
  }
}
