import type { Parallel } from "../../../engine/module/index.ts";
import type { Matrix } from "../../../modules/numerics/matrix.ts";
import { Random } from "../../../modules/numerics/random.ts";

export function createMatrix(rows: number, columns: number, getValue: (row: number, column: number) => number): Matrix {
  const values = new Float64Array(rows * columns).map((_, index) =>
    getValue(Math.floor(index / columns), index % columns),
  );
  return { rows, columns, values };
}

/** A mock `Parallel` that simulates three threads, which process the chunks in random order. */
export const shuffledParallel: Parallel = {
  slots: 3,
  team(job, args, lead) {
    const random = new Random("scrambled");
    const workers = [0, 1, 2].map((slot) => job.start(args, slot));
    return lead((chunks, stage = 0) => {
      for (const chunk of random.permutation(chunks)) workers[random.below(3)](chunk, stage);
    });
  },
};
