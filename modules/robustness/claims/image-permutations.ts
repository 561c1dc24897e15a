import { type Claim, getClaimMeasure } from "../../data/claims.ts";
import { numbersNamed, type Table, tableFromRecords } from "../../data/table.ts";
import { Random } from "../../numerics/random.ts";
import { groupRowsBySample } from "./cell-positions.ts";
import type { Cohort } from "./cohort.ts";
import type { ContactCount, ContactGraph } from "./contact-graph.ts";
import { computeNormalPValue } from "./inference.ts";

const COLUMNS = ["claim", "sample", "observed", "expected", "log2_ratio", "z", "p_more", "p_fewer", "method"];
/** Squared ratio of the null mean to the null standard deviation above which the count is approximately normal. */
const MIN_NORMAL_COUNT = 30;

/** One sample's graph in compressed sparse row form. Cells are numbered in order of their identifiers. */
interface Adjacency {
  readonly offsets: Uint32Array;
  readonly neighbors: Uint32Array;
}

function buildAdjacencies(
  { endpoints, degrees }: ContactGraph,
  cohort: Cohort,
  cellIds: ArrayLike<number>,
): Adjacency[] {
  const { cellSampleIndices, design } = cohort;
  const [localIndices, cursors] = [new Uint32Array(degrees.length), new Uint32Array(degrees.length)];
  const adjacencies = groupRowsBySample(cellSampleIndices, design.samples.length).map((rows) => {
    const isSorted = rows.every((row, index) => index === 0 || cellIds[rows[index - 1]] <= cellIds[row]);
    if (!isSorted) rows.sort((first, second) => cellIds[first] - cellIds[second]);
    const offsets = new Uint32Array(rows.length + 1);
    for (let index = 0; index < rows.length; index++) {
      localIndices[rows[index]] = index;
      cursors[rows[index]] = offsets[index];
      offsets[index + 1] = offsets[index] + degrees[rows[index]];
    }
    return { offsets, neighbors: new Uint32Array(offsets[rows.length]) };
  });
  for (let endpoint = 0; endpoint < endpoints.length; endpoint++) {
    const row = endpoints[endpoint];
    adjacencies[cellSampleIndices[row]].neighbors[cursors[row]++] = localIndices[endpoints[endpoint ^ 1]];
  }
  return adjacencies;
}

/**
 * Returns the number of contacts in each of `permutationCount` random label permutations. Only the smaller cell set is
 * drawn, by a partial Fisher-Yates shuffle. Its neighbors' labels are then drawn on demand without replacement, so the
 * time is proportional to that set's size. The count depends only on the multiset of those neighbors' degrees into the
 * set, which makes the result independent of the order of edges.
 */
function samplePermutedCounts(
  { offsets, neighbors }: Adjacency,
  classCounts: readonly number[],
  permutationCount: number,
  random: Random,
) {
  const [neither, first, second, both] = classCounts;
  const drawnCount = Math.min(first, second) + both;
  const otherCount = Math.max(first, second);
  const cellCount = offsets.length - 1;
  const order = Uint32Array.from({ length: cellCount }, (_, cell) => cell);
  // 1 marks a drawn cell that is only in the smaller set, and 2 a cell that is in both sets.
  const marks = new Uint8Array(cellCount);
  const [hitCounts, hitCells] = [new Uint32Array(cellCount), new Uint32Array(cellCount)];
  const cellsByHitCount = new Uint32Array(drawnCount + 1);
  return Float64Array.from({ length: permutationCount }, () => {
    for (let index = 0; index < drawnCount; index++) {
      const swapIndex = index + random.below(cellCount - index);
      const cell = order[swapIndex];
      order[swapIndex] = order[index];
      order[index] = cell;
      marks[cell] = index < both ? 2 : 1;
    }
    let [count, hitCellCount] = [0, 0];
    for (let index = 0; index < drawnCount; index++) {
      const cell = order[index];
      for (let offset = offsets[cell]; offset < offsets[cell + 1]; offset++) {
        const neighbor = neighbors[offset];
        // An edge between two drawn cells is visited twice.
        if (marks[neighbor]) count += marks[neighbor] + marks[cell] > 2 ? 0.5 : 0;
        else if (otherCount > 0 && hitCounts[neighbor]++ === 0) hitCells[hitCellCount++] = neighbor;
      }
    }
    for (let index = 0; index < drawnCount; index++) marks[order[index]] = 0;
    for (let index = 0; index < hitCellCount; index++) {
      cellsByHitCount[hitCounts[hitCells[index]]]++;
      hitCounts[hitCells[index]] = 0;
    }
    let [remainingOthers, remainingCells] = [otherCount, otherCount + neither];
    for (let hitCount = 1; hitCount <= drawnCount; hitCount++) {
      for (; cellsByHitCount[hitCount] > 0; cellsByHitCount[hitCount]--) {
        if (random.below(remainingCells--) >= remainingOthers) continue;
        remainingOthers--;
        count += hitCount;
      }
    }
    return count;
  });
}

/** Returns the one-sided p-values of a count under the normal approximation, with a continuity correction. */
function approximatePValues({ observed, expected, variance }: ContactCount) {
  const computeUpperTail = (excess: number) => {
    const tail = computeNormalPValue((excess - 0.5) / Math.sqrt(variance)) / 2;
    return variance === 0 ? 1 : excess > 0.5 ? tail : 1 - tail;
  };
  return {
    p_more: computeUpperTail(observed - expected),
    p_fewer: computeUpperTail(expected - observed),
    method: "normal",
  };
}

/**
 * Tests each contact claim in each sample separately, against permutations of that sample's labels. The expected count
 * and the z-score are exact. Returns a table with no rows if `permutationCount` is 0.
 */
export function testImages(claims: readonly Claim[], cohort: Cohort, cells: Table, permutationCount: number): Table {
  let adjacencies: Adjacency[] | undefined;
  const testSamples = (types: readonly string[]) => {
    const graph = cohort.requireGraph();
    return graph.countContacts(cohort.selectMembers(types[0]), cohort.selectMembers(types[1])).map((count, index) => {
      const { observed, expected, variance, classCounts } = count;
      const sample = cohort.design.samples[index].name;
      const z = variance > 0 ? (observed - expected) / Math.sqrt(variance) : Number.NaN;
      const record = { sample, observed, expected, log2_ratio: Math.log2((observed || Number.NaN) / expected), z };
      if (expected ** 2 >= MIN_NORMAL_COUNT * variance) return { ...record, ...approximatePValues(count) };
      const hasIds = cells.columns.some((column) => column.name === "cell" && "values" in column);
      adjacencies ??= buildAdjacencies(
        graph,
        cohort,
        hasIds ? numbersNamed(cells, "cell") : new Uint8Array(cells.rows),
      );
      const counts = samplePermutedCounts(adjacencies[index], classCounts, permutationCount, new Random(sample));
      const computeTail = (sign: number) =>
        (1 + counts.filter((permuted) => sign * (permuted - observed) >= 0).length) / (1 + permutationCount);
      return { ...record, p_more: computeTail(1), p_fewer: computeTail(-1), method: "permutations" };
    });
  };
  const recordsByPair = new Map<string, ReturnType<typeof testSamples>>();
  const records = claims.flatMap((claim) => {
    const measure = getClaimMeasure(claim);
    if (measure?.kind !== "contact" || permutationCount === 0) return [];
    return recordsByPair
      .getOrInsertComputed(JSON.stringify(measure.types.toSorted()), () => testSamples(measure.types))
      .map((record) => ({ claim: claim.name, ...record }));
  });
  return tableFromRecords(records, COLUMNS);
}
