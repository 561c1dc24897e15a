import type { TrainingPatch } from "../../data/training-patches.ts";
import { createSharedArray } from "../../numerics/memory.ts";

/** Training examples of one size in shared memory. Each array holds one plane for each example. */
export function createExamplePool(exampleCount: number, side: number) {
  const length = exampleCount * side * side;
  return {
    side,
    nuclear: createSharedArray(Float32Array, length),
    membrane: createSharedArray(Float32Array, length),
    cells: createSharedArray(Uint32Array, length),
    nuclei: createSharedArray(Float32Array, length),
    known: createSharedArray(Uint8Array, length),
  };
}
export type ExamplePool = ReturnType<typeof createExamplePool>;

export function storeExample(pool: ExamplePool, index: number, { stains, cells, nuclei, known }: TrainingPatch): void {
  const offset = index * cells.length;
  pool.nuclear.set(stains[0], offset);
  pool.membrane.set(stains[1], offset);
  pool.cells.set(cells, offset);
  pool.nuclei.set(nuclei, offset);
  pool.known.set(known, offset);
}

/** Returns a copy of an example under one of the 8 symmetries of a square, which `symmetry` selects. */
export function loadExample(pool: ExamplePool, index: number, symmetry: number): TrainingPatch {
  const { side } = pool;
  const sources = new Uint32Array(side * side);
  for (let y = 0, pixel = 0; y < side; y++) {
    for (let x = 0; x < side; x++) {
      const column = symmetry & 1 ? side - 1 - x : x;
      const row = symmetry & 2 ? side - 1 - y : y;
      sources[pixel++] = index * sources.length + (symmetry & 4 ? column * side + row : row * side + column);
    }
  }
  const gather = <Plane extends Float32Array | Uint32Array | Uint8Array>(planes: Plane, target: Plane) => {
    for (let pixel = 0; pixel < sources.length; pixel++) target[pixel] = planes[sources[pixel]];
    return target;
  };
  const gatherFloats = (planes: Float32Array) => gather(planes, new Float32Array(sources.length));
  return {
    width: side,
    stains: [gatherFloats(pool.nuclear), gatherFloats(pool.membrane)],
    cells: gather<Uint32Array>(pool.cells, new Uint32Array(sources.length)),
    nuclei: gatherFloats(pool.nuclei),
    known: gather<Uint8Array>(pool.known, new Uint8Array(sources.length)),
  };
}
