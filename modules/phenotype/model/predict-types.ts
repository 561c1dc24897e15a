import { optional, Type } from "../../../engine/module/index.ts";
import type { GateNode, Gates } from "../../data/gates.ts";
import { matchRows } from "../../data/join.ts";
import { keyedLike, numberColumn, type Table } from "../../data/table.ts";
import { findMaximumIndex } from "../../numerics/linear-algebra.ts";
import { table } from "../../ports/table.type.ts";
import { buildLabelColumns } from "../type-labels.ts";
import { ExampleModel } from "./example-model.ts";
import { MarkerLevels } from "./marker-levels.ts";
import { matchExamples } from "./match-examples.ts";
import { restoreInputOrder } from "./sorted-cells.ts";
import { TreeGates } from "./tree-gates.ts";
import { TypeModel, type TypeModelOptions } from "./type-model.ts";

export const typeModelInputs = {
  cells: table,
  contacts: optional(table),
  reference: optional(table),
  reference_contacts: optional(table),
};

export const typeModelParams = {
  column: Type.String({ default: "label", description: "The column of `examples` that has the labels." }),
  ignore: Type.Array(Type.String(), {
    default: [],
    description: "Markers that must not inform types unless a rule has them, such as those that claims compare.",
  }),
  spillover: Type.Boolean({ default: true, description: "Discount the signal that a cell's neighbors explain." }),
};

export interface TypeInputs extends TypeModelOptions {
  readonly cells: Table;
  readonly gates: Gates;
  readonly examples?: Table;
  /** The column of `examples` that has the labels. */
  readonly column?: string;
  /** The cells that `examples` identifies, with their contacts, if `cells` is another segmentation of them. */
  readonly reference?: Table;
  readonly reference_contacts?: Table;
}

/** The type of each cell, in the sorted order of `model`. */
export interface TypePrediction {
  readonly model: TypeModel;
  /** The tree's nodes, followed by the labels that only the examples have. */
  readonly nodes: readonly GateNode[];
  readonly codes: Uint32Array;
  readonly probabilities: Float64Array;
  /** The nodes that have examples. */
  readonly exampleNodes: ReadonlySet<number>;
}

type Predictor = (row: number, output: Float64Array) => void;

function predictRows(rowCount: number, nodeCount: number, predict: Predictor) {
  const [codes, probabilities] = [new Uint32Array(rowCount), new Float64Array(rowCount)];
  const output = new Float64Array(nodeCount);
  for (let row = 0; row < rowCount; row++) {
    predict(row, output);
    codes[row] = findMaximumIndex(output);
    probabilities[row] = output[codes[row]];
  }
  return { codes, probabilities };
}

function haveSameValues(first: Table, second: Table): boolean {
  return (
    first.rows === second.rows &&
    first.columns.every((column, index) => {
      const other = second.columns[index];
      return (
        !("values" in column) ||
        (other && "values" in other && column.values.every((value, row) => Object.is(value, other.values[row])))
      );
    })
  );
}

/**
 * Assigns each cell a type. An example keeps its label. If it labels a cell of `reference`, the cell with its id keeps
 * the label unless the two measurements of that cell get different predictions, so that only segmentation changes it.
 */
export function predictTypes({
  cells,
  gates,
  examples,
  column = "label",
  reference,
  reference_contacts: referenceContacts,
  ...options
}: TypeInputs): TypePrediction {
  const fitModel = (modelCells: Table, contacts?: Table) =>
    new TypeModel(new TreeGates(new MarkerLevels(modelCells), gates), { ...options, contacts });
  const model = fitModel(cells, options.contacts);
  const referenceModel =
    examples && reference && !haveSameValues(cells, reference) ? fitModel(reference, referenceContacts) : model;
  const matched = examples && matchExamples(referenceModel.treeGates.markerLevels.cells, examples, column);
  if (!matched?.rows.length) {
    const prediction = predictRows(cells.rows, gates.nodes.length, (row, output) => model.predict(row, output));
    return { model, nodes: gates.nodes, ...prediction, exampleNodes: new Set() };
  }

  const exampleModel = new ExampleModel(referenceModel, matched);
  const { nodes, exampleNodes } = exampleModel;
  const { codes, probabilities } = predictRows(cells.rows, nodes.length, exampleModel.createPredictor(model));
  const keepLabel = (row: number, example: number) => {
    codes[row] = exampleNodes[example];
    probabilities[row] = 1;
  };
  if (referenceModel === model) matched.rows.forEach(keepLabel);
  else {
    const predictReference = exampleModel.createPredictor(referenceModel);
    const referenceCodes = predictRows(matched.rows.length, nodes.length, (example, output) =>
      predictReference(matched.rows[example], output),
    ).codes;
    const exampleByRow = new Map(Array.from(matched.rows, (row, example) => [row, example]));
    const { left, right } = matchRows(
      model.treeGates.markerLevels.cells.table,
      referenceModel.treeGates.markerLevels.cells.table,
    );
    for (const [match, row] of left.entries()) {
      const example = exampleByRow.get(right[match]);
      if (example !== undefined && codes[row] === referenceCodes[example]) keepLabel(row, example);
    }
  }
  return { model, nodes, codes, probabilities, exampleNodes: new Set(exampleNodes) };
}

/** Returns the table `labels`, in the row order of `cells`. */
export function buildLabelTable(cells: Table, { model, nodes, codes, probabilities }: TypePrediction): Table {
  const sorted = model.treeGates.markerLevels.cells;
  return keyedLike(cells, [
    ...buildLabelColumns(nodes, restoreInputOrder(sorted, codes)),
    numberColumn("probability", restoreInputOrder(sorted, probabilities)),
  ]);
}
