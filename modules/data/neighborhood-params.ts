import { InputError, Type } from "../../engine/module/index.ts";

/** The parameters of a module that uses the first `k` entries of each neighbor list. */
export const neighborhoodParams = {
  k: Type.Optional(
    Type.Integer({ minimum: 1, description: "Number of neighbors to use per cell. Defaults to all that knn found." }),
  ),
  include_self: Type.Boolean({ default: false, description: "Count each cell as one of its own k neighbors." }),
};

/**
 * Returns the number of neighbors to use per cell, excluding the cell itself. Throws an InputError if that number
 * exceeds `availableCount`.
 */
export function resolveNeighborCount(availableCount: number, k: number | undefined, includeSelf: boolean): number {
  const neighborCount = (k ?? availableCount) - Number(includeSelf);
  if (neighborCount > availableCount) {
    throw new InputError(
      `k = ${k} needs ${neighborCount} neighbors for each cell, and only ${availableCount} were found. Lower k, or raise it in the knn step.`,
    );
  }
  return neighborCount;
}
