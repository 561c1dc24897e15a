import { InputError } from "../../../engine/module/index.ts";
import type { GateNode } from "../../data/gates.ts";
import { addProduct, applySoftmax, createMatrix, findMaximumIndex, getRow } from "../../numerics/linear-algebra.ts";
import type { Matrix } from "../../numerics/matrix.ts";
import { median } from "../../numerics/statistics.ts";
import type { Examples } from "./match-examples.ts";
import { fitSoftmaxRegression } from "./softmax-regression.ts";
import { selectEvenly } from "./sorted-cells.ts";
import type { TypeModel } from "./type-model.ts";

const MAX_LABEL_COUNT = 200;
/** The number of examples that are fitted, beyond the `MIN_FITTED_PER_LABEL` of each label. */
const MAX_FITTED_EXAMPLES = 3000;
const MIN_FITTED_PER_LABEL = 30;
/** Unlabeled cells, with the tree's probabilities as targets, preserve the tree's types where there is no example. */
const ANCHORS = { candidateCount: 5000, cellsPerType: 30, weightPerType: 5 };
/** The factor of the plain levels among the predictors, which lowers their penalty. */
const PLAIN_LEVEL_SCALE = 2.5;
const PENALTY = 0.3;
/** The factor of the tree's log probabilities, which are overconfident. */
const OFFSET_WEIGHT = 0.6;
const PROBABILITY_FLOOR = 1e-3;
/** The number of cells that count as keeping a tree's type, against its examples with a label outside the tree. */
const TYPE_PRIOR_CELLS = 10;

/** Returns `nodes`, followed by a top-level type without a rule for each of `labels` that is not in the tree. */
export function appendLabelNodes(nodes: readonly GateNode[], labels: readonly string[]): GateNode[] {
  const normalize = (name: string) => name.toLowerCase().replace(/[\s_]/g, "");
  const newLabels = [...new Set(labels)].filter(
    (label) => !nodes.some(({ name, assignable }) => assignable && name === label),
  );
  if (newLabels.length > MAX_LABEL_COUNT)
    throw new InputError(
      `The examples have ${newLabels.length} labels outside the tree, and the limit is ${MAX_LABEL_COUNT}. Check that the column holds cell types.`,
    );
  for (const label of newLabels) {
    const similar = nodes.find(({ name }) => normalize(name) === normalize(label));
    if (!similar || nodes.length === 1) continue;
    throw new InputError(
      similar.assignable
        ? `An example has the label "${label}", but the tree spells that type "${similar.name}". Use one spelling.`
        : `An example has the label "${label}", which is a group of the tree. Use one of its types.`,
    );
  }
  return [
    ...nodes,
    ...newLabels.sort().map((name) => ({ name, parent: 0, depth: 1, conditions: [], assignable: true })),
  ];
}

/**
 * Corrects a tree's type probabilities with labeled cells, by a multinomial logistic regression on all markers whose
 * offsets are the tree's log probabilities. It also predicts labels that the tree lacks.
 */
export class ExampleModel {
  readonly nodes: readonly GateNode[];
  /** The node of each example. */
  readonly exampleNodes: Uint32Array;
  private readonly markers: readonly string[];
  /** The markers of the tree, whose plain levels are predictors too, because people label by those. */
  private readonly ruleMarkers: readonly string[];
  private readonly predictorCount: number;
  /** The probability of each node (row), given each node of the tree (column). */
  private readonly transitions: Matrix;
  private readonly coefficients: Matrix;

  /** Fits the model to `examples`, whose rows are those of `model`. */
  constructor(model: TypeModel, examples: Examples) {
    const treeNodes = model.treeGates.gates.nodes;
    this.nodes = appendLabelNodes(treeNodes, examples.labels);
    this.markers = model.listCandidateMarkers();
    this.ruleMarkers = model.treeGates.markers.toSorted();
    this.predictorCount = this.markers.length + this.ruleMarkers.length + 1;
    const treeProbabilities = new Float64Array(treeNodes.length);
    const nodesByLabel = Map.groupBy(
      [...this.nodes.keys()].filter((node) => this.nodes[node].assignable),
      (node) => this.nodes[node].name,
    );
    const counts = createMatrix(this.nodes.length, treeNodes.length);
    this.exampleNodes = examples.rows.map((row, example) => {
      model.predict(row, treeProbabilities);
      // A scimap workflow can have one name at several nodes, of which the most probable is meant.
      const node = (nodesByLabel.get(examples.labels[example]) as number[]).reduce((best, candidate) =>
        treeProbabilities[candidate] > treeProbabilities[best] ? candidate : best,
      );
      counts.values[node * treeNodes.length + findMaximumIndex(treeProbabilities)]++;
      return node;
    });
    this.transitions = estimateTransitions(counts);
    this.coefficients = this.fit(model, examples.rows);
  }

  /** Returns a function that writes the probability of each node for a row of `model` to its `output`. */
  createPredictor(model: TypeModel): (row: number, output: Float64Array) => void {
    const readCell = this.createCellReader(model);
    const predictors = new Float64Array(this.predictorCount);
    return (row, output) => {
      readCell(row, predictors, output);
      addProduct(this.coefficients, predictors, output);
      applySoftmax(output);
    };
  }

  /** Returns a function that writes a cell's predictors and offsets. A type that a fixed threshold rules out has -∞. */
  private createCellReader(model: TypeModel) {
    const features = model.computeFeatures(this.markers);
    const treeProbabilities = new Float64Array(this.transitions.columns);
    const { markerLevels } = model.treeGates;
    const plainLevels = this.ruleMarkers.map((marker) => markerLevels.computeLevels(marker));
    const { nodes } = this;
    return (row: number, predictors: Float64Array, offsets: Float64Array): void => {
      features.readRow(row, predictors);
      for (const [index, levels] of plainLevels.entries())
        predictors[features.markers.length + index] = PLAIN_LEVEL_SCALE * Math.asinh(levels[row]);
      predictors[predictors.length - 1] = 1;
      model.predict(row, treeProbabilities);
      addProduct(this.transitions, treeProbabilities, offsets.fill(0));
      for (let node = 0; node < nodes.length; node++) {
        const isPossible = nodes[node].assignable && (node >= treeProbabilities.length || model.isAllowed(row, node));
        offsets[node] = isPossible
          ? OFFSET_WEIGHT * Math.log(offsets[node] + PROBABILITY_FLOOR)
          : Number.NEGATIVE_INFINITY;
      }
    };
  }

  /** Returns equally many of the most probable cells of each of the tree's types, as observations without a node. */
  private selectAnchors(model: TypeModel) {
    const probabilities = new Float64Array(this.transitions.columns);
    const candidates = Array.from(
      selectEvenly(model.treeGates.markerLevels.cells.trainingRows, ANCHORS.candidateCount),
      (row) => {
        model.predict(row, probabilities);
        const type = findMaximumIndex(probabilities);
        return { row, type, probability: probabilities[type] };
      },
    );
    return [...Map.groupBy(candidates, ({ type }) => type).values()].flatMap((members) => {
      const minProbability = median(members.map(({ probability }) => probability));
      const confidentRows = members.flatMap(({ row, probability }) => (probability >= minProbability ? row : []));
      const rows = selectEvenly(Uint32Array.from(confidentRows), ANCHORS.cellsPerType);
      return Array.from(rows, (row) => ({ row, node: -1, weight: ANCHORS.weightPerType / rows.length }));
    });
  }

  private fit(model: TypeModel, exampleRows: Uint32Array): Matrix {
    const fraction = Math.min(1, MAX_FITTED_EXAMPLES / exampleRows.length);
    const observations = [...Map.groupBy(exampleRows.keys(), (example) => this.exampleNodes[example])].flatMap(
      ([node, members]) => {
        const selected = selectEvenly(
          Uint32Array.from(members),
          Math.max(MIN_FITTED_PER_LABEL, Math.ceil(fraction * members.length)),
        );
        const weight = (fraction * members.length) / selected.length;
        return Array.from(selected, (example) => ({ row: exampleRows[example], node, weight }));
      },
    );
    if (this.transitions.columns > 1) observations.push(...this.selectAnchors(model));

    const readCell = this.createCellReader(model);
    const predictors = createMatrix(observations.length, this.predictorCount);
    const [offsets, targets] = [0, 1].map(() => createMatrix(observations.length, this.nodes.length));
    const weights = Float64Array.from(observations, ({ row, node, weight }, index) => {
      const [offset, target] = [getRow(offsets, index), getRow(targets, index)];
      readCell(row, getRow(predictors, index), offset);
      if (node >= 0) target[node] = 1;
      else {
        target.set(offset);
        applySoftmax(target);
      }
      // An example that contradicts a fixed threshold keeps its label, but the model cannot reproduce it.
      return offset[node] === Number.NEGATIVE_INFINITY ? 0 : weight;
    });
    return fitSoftmaxRegression({ predictors, offsets, targets, weights, penalty: PENALTY });
  }
}

/**
 * Converts the `counts` of examples, by label (row) and by the tree's type (column), to probabilities. A tree's type
 * only keeps its cells or loses them to a new label, since a few corrections say nothing about its other cells.
 */
function estimateTransitions(counts: Matrix): Matrix {
  const { rows: nodeCount, columns: typeCount } = counts;
  const transitions = createMatrix(nodeCount, typeCount);
  for (let type = 0; type < typeCount; type++) {
    const weights = Array.from({ length: nodeCount }, (_, node) => {
      const count = counts.values[node * typeCount + type];
      return node === type ? count + TYPE_PRIOR_CELLS : count * Number(node >= typeCount);
    });
    const total = weights.reduce((sum, weight) => sum + weight);
    for (const [node, weight] of weights.entries()) transitions.values[node * typeCount + type] = weight / total;
  }
  return transitions;
}
