import { defineType, type Part } from "../../engine/module/index.ts";
import type { Shapes } from "../data/shapes.ts";
import { stackTables } from "../data/table-stack.ts";

/** Concatenates sets of shapes, and adds a key column for each axis. */
export async function stackShapes(parts: readonly Part<Shapes>[]): Promise<Shapes> {
  const sets: Shapes[] = [];
  for (const part of parts) sets.push(await part.load());
  const cells = await stackTables(
    parts.map(({ at: coordinates }, index) => ({ at: coordinates, load: async () => sets[index].cells })),
  );
  const firstByte = new Uint32Array(cells.rows + 1);
  const runs = new Uint8Array(sets.reduce((sum, set) => sum + set.runs.length, 0));
  let row = 0;
  for (const set of sets) {
    const start = firstByte[row];
    runs.set(set.runs, start);
    for (let shape = 1; shape <= set.cells.rows; shape++) firstByte[++row] = start + set.firstByte[shape];
  }
  return { cells, firstByte, runs };
}

export const shapes = defineType<Shapes>({
  name: "shapes",
  summary: "Each cell's mask, rotated to align its major axis and resized to 128 by 128.",
  merge: stackShapes,
});
