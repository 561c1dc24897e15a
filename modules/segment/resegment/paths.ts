import { labelPlaneComponents } from "../../morphology/components.ts";
import { dilate } from "../../morphology/disk.ts";
import { createBinaryPlane } from "../../morphology/plane.ts";
import { getNeighborOffsets } from "../../morphology/skeletonize.ts";

/** An endpoint of a path, with the unit vector of its direction. */
export interface PathEndpoint {
  readonly pixel: number;
  readonly directionX: number;
  readonly directionY: number;
  /** Identifier that the two endpoints of a path share. */
  readonly pathId: number;
  readonly pathLength: number;
}

export interface SkeletonPaths {
  readonly lines: Uint8Array;
  readonly endpoints: PathEndpoint[];
  /**
   * Indices of the pixels at which separating lines leave the core. Each of those lines is extended to the nearest cell
   * boundary.
   */
  readonly exits: number[];
}

/**
 * Reduces each connected component of `skeleton` to its longest path, plus the lines that already partition `core`,
 * such as loops. If those lines are at least half of a component's pixels, the longest path is omitted, because it
 * would end on an arbitrary spur.
 */
export function findLongestPaths(
  skeleton: Uint8Array,
  core: Uint8Array,
  width: number,
  tailLength: number,
): SkeletonPaths {
  const offsets = getNeighborOffsets(width);
  const lines = findSeparatingLines(skeleton, core, width);
  const { labels, areas } = labelPlaneComponents(skeleton, width, 8);
  const separatingCounts = areas.map(() => 0);
  const exits: number[] = [];
  for (let pixel = 0; pixel < lines.length; pixel++) {
    if (lines[pixel] === 0) continue;
    separatingCounts[labels[pixel]]++;
    if (offsets.some((offset) => core[pixel + offset] === 0)) exits.push(pixel);
  }
  const isDone = areas.map((area, component) => 2 * separatingCounts[component] >= area);
  const endpoints: PathEndpoint[] = [];
  for (let pixel = 0; pixel < labels.length; pixel++) {
    const component = labels[pixel];
    if (isDone[component]) continue;
    isDone[component] = true;
    const path = findPathToFarthest(skeleton, offsets, findPathToFarthest(skeleton, offsets, pixel)[0]);
    for (const pixel of path) lines[pixel] = 1;
    if (path.length > 1)
      endpoints.push(
        createEndpoint(path, component, width, tailLength),
        createEndpoint(path.toReversed(), component, width, tailLength),
      );
  }
  return { lines, endpoints, exits };
}

/**
 * Minimum area, in pixels, of a face: a connected component of the core without the skeleton. A smaller face is only a
 * corner of the core that a line separates.
 */
const MIN_FACE_AREA = 3;

/**
 * Returns a binary plane of the `skeleton` pixels that are adjacent to two faces of `core`, plus their neighbors in
 * `skeleton`, which keep the lines connected at junctions.
 */
function findSeparatingLines(skeleton: Uint8Array, core: Uint8Array, width: number): Uint8Array {
  const offsets = getNeighborOffsets(width);
  const { labels, areas } = labelPlaneComponents(
    core.map((isCore, pixel) => isCore - skeleton[pixel]),
    width,
  );
  const findAdjacentFaces = (pixel: number) =>
    new Set(offsets.map((offset) => labels[pixel + offset]).filter((face) => areas[face] >= MIN_FACE_AREA));
  const separatingPixels = createBinaryPlane(
    skeleton.length,
    (pixel) => skeleton[pixel] !== 0 && findAdjacentFaces(pixel).size > 1,
  );
  return dilate(separatingPixels, width, 1.5).map((isNear, pixel) => isNear & skeleton[pixel]);
}

/**
 * Returns the shortest path from the skeleton pixel farthest from `start` back to `start`, by breadth-first search. Two
 * such searches find the diameter of a tree.
 */
function findPathToFarthest(skeleton: Uint8Array, offsets: number[], start: number): number[] {
  const predecessors = new Map([[start, start]]);
  let farthest = start;
  for (farthest of predecessors.keys()) {
    for (const offset of offsets) {
      if (skeleton[farthest + offset] !== 0 && !predecessors.has(farthest + offset))
        predecessors.set(farthest + offset, farthest);
    }
  }
  const path = [farthest];
  while (path[path.length - 1] !== start) path.push(predecessors.get(path[path.length - 1]) as number);
  return path;
}

function createEndpoint(path: number[], component: number, width: number, tailLength: number): PathEndpoint {
  const [pixel, tailPixel] = [path[0], path[Math.min(tailLength, path.length) - 1]];
  const dx = (pixel % width) - (tailPixel % width);
  const dy = Math.floor(pixel / width) - Math.floor(tailPixel / width);
  const length = Math.sqrt(dx * dx + dy * dy);
  return { pixel, directionX: dx / length, directionY: dy / length, pathId: component, pathLength: path.length };
}
