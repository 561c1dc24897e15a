import { countCodes } from "../numerics/gather.ts";

/** A clustering. `codes` contains each cell's cluster index, in [0, `count`). */
export interface ClusterAssignment {
  readonly codes: Uint32Array;
  readonly count: number;
}

/** Maximum number of entries in a dense contingency table. Above this limit, cell pairs are counted by sorting. */
const MAX_DENSE_ENTRIES = 2 ** 20;

/** Returns the cell count of each pair of clusters, as a row-major matrix with one row per cluster of `first`. */
export function computeContingencyTable(first: ClusterAssignment, second: ClusterAssignment): Uint32Array {
  const [rows, columns, width] = [first.codes, second.codes, second.count];
  const sizes = new Uint32Array(first.count * width);
  for (let cell = 0; cell < rows.length; cell++) sizes[rows[cell] * width + columns[cell]]++;
  return sizes;
}

const countPairs = (sizes: Uint32Array) => sizes.reduce((pairCount, size) => pairCount + (size * (size - 1)) / 2, 0);

/** Returns the numbers of cell pairs that share a cluster in `first`, in `second`, and in both. */
function countCoclusteredPairs(first: ClusterAssignment, second: ClusterAssignment): number[] {
  if (first.count * second.count > MAX_DENSE_ENTRIES)
    return [
      countPairs(countCodes(first.codes, first.count)),
      countPairs(countCodes(second.codes, second.count)),
      countCommonPairsBySorting(first, second),
    ];
  const [firstSizes, secondSizes] = [new Uint32Array(first.count), new Uint32Array(second.count)];
  const jointCounts = computeContingencyTable(first, second);
  for (let index = 0; index < jointCounts.length; index++) {
    firstSizes[Math.floor(index / second.count)] += jointCounts[index];
    secondSizes[index % second.count] += jointCounts[index];
  }
  return [firstSizes, secondSizes, jointCounts].map(countPairs);
}

function countCommonPairsBySorting(first: ClusterAssignment, second: ClusterAssignment): number {
  const codes = new Float64Array(first.codes).map((code, cell) => code * second.count + second.codes[cell]).sort();
  let pairCount = 0;
  for (let cell = 1, runLength = 0; cell < codes.length; cell++) {
    runLength = codes[cell] === codes[cell - 1] ? runLength + 1 : 0;
    pairCount += runLength;
  }
  return pairCount;
}

/**
 * Computes Hubert and Arabie's adjusted Rand index. As in scikit-learn, identical clusterings score 1, even where the
 * formula is 0/0.
 * @param whole The clustering of which `first` is a subset. Its other cells count as singletons in `second`.
 */
export function computeAdjustedRandIndex(first: ClusterAssignment, second: ClusterAssignment, whole = first): number {
  // Pair counts are exact in a double for up to 134 million cells, but their products require BigInt.
  const pairCounts = countCoclusteredPairs(first, second);
  if (whole.codes.length > first.codes.length) pairCounts[0] = countPairs(countCodes(whole.codes, whole.count));
  const [firstPairCount, secondPairCount, commonPairCount] = pairCounts.map(BigInt);
  if (firstPairCount === commonPairCount && secondPairCount === commonPairCount) return 1;
  const cellCount = BigInt(whole.codes.length);
  const totalPairCount = (cellCount * (cellCount - 1n)) / 2n;
  const chanceTerm = 2n * firstPairCount * secondPairCount;
  return (
    Number(2n * commonPairCount * totalPairCount - chanceTerm) /
    Number((firstPairCount + secondPairCount) * totalPairCount - chanceTerm)
  );
}
