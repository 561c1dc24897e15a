import { type Field, type Table, tableFromRecords } from "../../../modules/data/table.ts";

export interface StudyDesign {
  f1: number[];
  replicates: number;
  transforms: string[];
  k: number[];
  types: string[];
}

type Row = Record<string, Field>;

function createFactorialTable(axes: Record<string, Field[]>, computeValues: (row: Row) => Row): Table {
  const keys = Object.entries(axes).reduce<Row[]>(
    (rows, [name, values]) => rows.flatMap((row) => values.map((value) => ({ ...row, [name]: value }))),
    [{}],
  );
  return tableFromRecords(keys.map((row) => ({ ...row, ...computeValues(row) })));
}

const listOneBased = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

/** Returns tables of synthetic values that have the same names and columns as the error study's tables. */
export function createSyntheticStudy({
  f1,
  replicates,
  transforms: transform,
  k,
  types,
}: StudyDesign): Map<string, Table> {
  let drawCount = 0;
  const generateNoise = () => Math.sin(++drawCount * drawCount) * Math.cos(drawCount);
  const computeErrorRate = (row: Row) => (105 - Number(row.f1)) / 100;
  const computeScore = (row: Row) =>
    0.9 - computeErrorRate(row) - 0.03 * Math.log(Number(row.k ?? row.clusters ?? 1)) + 0.03 * generateNoise();
  const replicateAxes = { f1, replicate: listOneBased(replicates) };
  const createClusteringTables = (name: string, axis: Record<string, Field[]>): [string, Table][] => [
    [name, createFactorialTable({ ...replicateAxes, transform, ...axis }, (row) => ({ ari: computeScore(row) }))],
    [`${name}_floor`, createFactorialTable({ f1, transform, ...axis }, () => ({ ari: 0.9 + 0.05 * generateNoise() }))],
  ];
  const computeConfusionCount = (row: Row) =>
    row.reference === row.label ? 500 : Math.floor(400 * computeErrorRate(row) * generateNoise() ** 8);
  return new Map([
    [
      "residuals",
      createFactorialTable({ ...replicateAxes, marker: listOneBased(12) }, (row) => ({
        mean_residual: computeErrorRate(row) * generateNoise() * 0.1,
      })),
    ],
    [
      "area_ratios",
      createFactorialTable({ f1, cell: listOneBased(300) }, (row) => ({
        area_ratio: 1 + computeErrorRate(row) * generateNoise(),
      })),
    ],
    [
      "correlations",
      createFactorialTable(replicateAxes, (row) => ({
        correlation_error: 0.1 * computeErrorRate(row) + 0.002 * generateNoise(),
      })),
    ],
    [
      "two_sample",
      createFactorialTable(replicateAxes, (row) => ({
        accuracy: 0.5 + 0.2 * computeErrorRate(row) + 0.005 * generateNoise(),
      })),
    ],
    [
      "iou",
      createFactorialTable({ ...replicateAxes, iou: listOneBased(50).map((bin) => (bin - 0.5) / 50) }, (row) => ({
        cells: Math.round(99 * Math.exp(-40 * (Number(row.iou) + computeErrorRate(row) - 0.9) ** 2)),
      })),
    ],
    [
      "neighborhoods",
      createFactorialTable({ ...replicateAxes, transform, k }, (row) => ({ jaccard: 0.5 * computeScore(row) })),
    ],
    ...createClusteringTables("kmeans", { clusters: k }),
    ...createClusteringTables("leiden", { k }),
    ...createClusteringTables("doublets_before", { clusters: k.slice(0, 1) }),
    ...createClusteringTables("doublets_after", { clusters: k.slice(0, 1) }),
    [
      "leiden_counts",
      createFactorialTable({ ...replicateAxes, transform, k }, () => ({
        reference_found: 20,
        found: 22 + Math.round(4 * generateNoise()),
      })),
    ],
    ["phenotypes", createFactorialTable(replicateAxes, (row) => ({ balanced_accuracy: computeScore(row) }))],
    [
      "confusion",
      createFactorialTable({ ...replicateAxes, reference: types, label: types }, (row) => ({
        cells: computeConfusionCount(row),
      })),
    ],
    [
      "wu_palmer",
      createFactorialTable({ ...replicateAxes, distance: [0, 1 / 7, 0.2, 1 / 3, 0.5, 0.6, 1] }, (row) => ({
        cells: row.distance ? 20 + Math.round(19 * generateNoise()) : 900,
      })),
    ],
    [
      "knn_accuracy",
      createFactorialTable({ ...replicateAxes, transform, k }, (row) => ({ balanced_accuracy: computeScore(row) })),
    ],
  ]);
}
