import { defineModule, InputError, Type } from "../../../../engine/module/index.ts";
import { matchRows } from "../../../data/join.ts";
import { computeShapeIou } from "../../../data/shapes.ts";
import {
  finiteValues,
  keyedLike,
  markerMatrix,
  numberColumn,
  numbersNamed,
  type Table,
  takeRows,
} from "../../../data/table.ts";
import { picture } from "../../../ports/picture.type.ts";
import { shapes } from "../../../ports/shapes.type.ts";
import { table } from "../../../ports/table.type.ts";
import { findNearestRows, selectDiverseShapes } from "../../../shapes/shape-similarity.ts";
import { drawShapeNeighbors } from "./shape-neighbors.ts";

/**
 * Returns the row index in `target` of each cell in `embedding`. Throws an `InputError` that names `port` if `target`
 * lacks a cell.
 */
function findMatchingRows(target: Table, embedding: Table, port: string): Uint32Array {
  const { right } = matchRows(embedding, target);
  if (right.length === embedding.rows) return right;
  throw new InputError(
    `${embedding.rows - right.length} of the ${embedding.rows} cells in "embedding" are not in "${port}". Make both from the same masks.`,
  );
}

export default defineModule({
  name: "draw-shape-neighbors",
  summary: "Draws cells of contrasting shape beside their nearest shapes, and marks them on the shape map.",
  inputs: { shapes, codes: table, embedding: table },
  params: {
    examples: Type.Integer({
      minimum: 1,
      maximum: 8,
      default: 4,
      description: "Number of example cells of contrasting shape.",
    }),
    neighbors: Type.Integer({
      minimum: 1,
      maximum: 20,
      default: 10,
      description: "Number of nearest shapes per example.",
    }),
  },
  outputs: { picture },
  run({ shapes, codes, embedding, examples, neighbors }) {
    if (embedding.rows === 0) throw new InputError('"embedding" has no cells, so there are no shapes to draw.');
    const [x, y] = ["tsne_1", "tsne_2"].map((name) => finiteValues(numberColumn(name, numbersNamed(embedding, name))));
    const shapeIndices = findMatchingRows(shapes.cells, embedding, "shapes");
    // The `trained` flag column is excluded, because it would be treated as a marker if `codes` was read from a file.
    const columns = codes.columns.filter(({ name }) => name !== "trained");
    const matrix = markerMatrix(takeRows({ ...codes, columns }, findMatchingRows(codes, embedding, "codes")));
    const neighborLists = selectDiverseShapes(shapes, shapeIndices, examples).map((example) =>
      findNearestRows(matrix, example, neighbors).map(({ row, distance }, rank) => {
        const iou = computeShapeIou(shapes, shapeIndices[example], shapeIndices[row]);
        return { row, shape: shapeIndices[row], rank, distance, iou, tsne_1: x[row], tsne_2: y[row] };
      }),
    );
    const entries = neighborLists.flatMap((neighborList, index) =>
      neighborList.map((entry) => ({ ...entry, example: index + 1 })),
    );
    const data = keyedLike(
      takeRows(
        keyedLike(embedding),
        entries.map(({ row }) => row),
      ),
      (["example", "rank", "distance", "iou", "tsne_1", "tsne_2"] as const).map((name) =>
        numberColumn(
          name,
          entries.map((entry) => entry[name]),
        ),
      ),
    );
    return { picture: { ...drawShapeNeighbors(shapes, { x, y }, neighborLists, neighbors), data } };
  },
});
