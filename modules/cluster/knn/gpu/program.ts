// Partitions a search to fit a GPU's limits: segments of candidates, batches of queries, and short dispatches.
import type { Program } from "../../../../engine/module/index.ts";
import { generateRoute } from "../search.ts";
import searchKernel from "../search.wasm.ts";
import { getScratchAddresses, type KnnWorkspace, writeLayout } from "../workspace.ts";
import { BLOCK_SIZE, KNN_SHADER, UNBOUNDED_RADIUS } from "./shader.ts";

/**
 * Maximum number of multiplications per dispatch. On a slow integrated GPU, such a dispatch takes a tenth of the 2 s
 * watchdog timeout.
 */
const MAX_PRODUCTS_PER_DISPATCH = 2 ** 34;
/** Maximum queries per batch, which provides enough workgroups to saturate a large GPU. */
const MAX_QUERIES_PER_BATCH = 512 * BLOCK_SIZE;
/** Maximum buffer size. An adapter's own limit does not reflect its free memory. */
const MAX_BUFFER_BYTES = 2 ** 28;
const ROUTE_ENTRY_WORDS = 3;

/** A half-open range of consecutive groups, and the range of their positions. */
export interface GroupRange {
  readonly firstGroup: number;
  readonly endGroup: number;
  readonly first: number;
  readonly end: number;
}

/**
 * Returns the list length that triggers a trim. It is higher than on the CPU, because each trim stalls a whole
 * workgroup, and it does not exceed `maxListCount`.
 */
const getTrimThreshold = ({ neighborCount }: KnnWorkspace) => 2 * neighborCount + 32;
const getListBytes = (workspace: KnnWorkspace) => 4 * (getTrimThreshold(workspace) + BLOCK_SIZE);

function splitGroups(
  workspace: KnnWorkspace,
  startGroup: number,
  maxPositions: number,
  maxGroups = Infinity,
): GroupRange[] {
  const { groupStarts, groupEnds } = workspace;
  const groupCount = workspace.groupCount[0];
  const ranges: GroupRange[] = [];
  for (let firstGroup = startGroup, endGroup = startGroup + 1; endGroup <= groupCount; endGroup++) {
    const first = groupStarts[firstGroup];
    if (endGroup < groupCount && groupEnds[endGroup] - first <= maxPositions && endGroup - firstGroup < maxGroups)
      continue;
    ranges.push({ firstGroup, endGroup, first, end: groupEnds[endGroup - 1] });
    firstGroup = endGroup;
  }
  return ranges;
}

/** Splits all candidates into segments, and the queries from `firstGroup` onward into batches. */
export function partitionSearch(
  workspace: KnnWorkspace,
  firstGroup: number,
  bufferBytes: number,
): { segments: GroupRange[]; batches: GroupRange[] } {
  const bytes = Math.min(bufferBytes, MAX_BUFFER_BYTES);
  const maxQueries = Math.min(
    MAX_QUERIES_PER_BATCH,
    MAX_PRODUCTS_PER_DISPATCH / (workspace.maxGroupSize * workspace.width),
    bytes / Math.max(getListBytes(workspace), workspace.pointBytes),
  );
  const maxRoutes = Math.floor(bytes / (4 * ROUTE_ENTRY_WORDS * workspace.groupCount[0]));
  return {
    segments: splitGroups(workspace, 0, bytes / workspace.pointBytes),
    batches: splitGroups(workspace, firstGroup, maxQueries, maxRoutes),
  };
}

export const getGroupRangePoints = ({ points, width }: KnnWorkspace, { first, end }: GroupRange) =>
  points.subarray(first * width, end * width);

export const getSegmentName = ({ first }: GroupRange) => `segment ${first}`;

function buildRoutes(workspace: KnnWorkspace, batch: GroupRange): { blocks: Uint32Array; routes: Uint32Array } {
  const { groupStarts, groupEnds } = workspace;
  const scratch = getScratchAddresses(workspace, 0);
  const kernel = searchKernel(workspace.memory);
  writeLayout(workspace, scratch);
  kernel.attachLayout(scratch.layout);
  const blocks: number[] = [];
  const routes: number[] = [];
  for (let group = batch.firstGroup; group < batch.endGroup; group++) {
    for (let first = groupStarts[group]; first < groupEnds[group]; first += BLOCK_SIZE) {
      blocks.push(
        first - batch.first,
        Math.min(BLOCK_SIZE, groupEnds[group] - first),
        routes.length / ROUTE_ENTRY_WORDS,
      );
    }
    for (const { other, gap, separation } of generateRoute(workspace, kernel, group)) {
      routes.push(groupStarts[other], groupEnds[other], gap > 0 && separation > 0 ? Math.floor(gap / separation) : 0);
    }
  }
  return { blocks: Uint32Array.from(blocks), routes: Uint32Array.from(routes) };
}

function buildDispatches(
  workspace: KnnWorkspace,
  batch: GroupRange,
  segments: readonly GroupRange[],
  workgroups: number,
): Program["dispatches"] {
  const groupCount = workspace.groupCount[0];
  const entriesPerDispatch = Math.max(
    1,
    Math.floor(MAX_PRODUCTS_PER_DISPATCH / (workgroups * BLOCK_SIZE * workspace.maxGroupSize * workspace.width)),
  );
  const constants = [
    workspace.width / 8,
    workspace.neighborCount,
    getTrimThreshold(workspace),
    Math.ceil(2 * workspace.grid[0]),
    batch.end - batch.first,
  ];
  const dispatches = [];
  for (let firstRouteIndex = 0; firstRouteIndex < groupCount; firstRouteIndex += entriesPerDispatch) {
    const endRouteIndex = Math.min(groupCount, firstRouteIndex + entriesPerDispatch);
    for (const segment of segments) {
      const isLast = endRouteIndex === groupCount && segment === segments.at(-1);
      dispatches.push({
        uniforms: Uint32Array.of(
          ...constants,
          firstRouteIndex,
          endRouteIndex,
          segment.first,
          segment.end,
          Number(isLast),
        ),
        bindings: [getSegmentName(segment), "queries", "blocks", "routes", "states", "positions", "squares"],
        workgroups,
      });
    }
  }
  return dispatches;
}

/**
 * Builds the GPU program for `batch`. The program reads back each query's state and the usable prefix of the query's
 * candidate list.
 */
export function buildGpuProgram(workspace: KnnWorkspace, batch: GroupRange, segments: readonly GroupRange[]): Program {
  const count = batch.end - batch.first;
  const { blocks, routes } = buildRoutes(workspace, batch);
  const states = new Uint32Array(2 * count);
  for (let query = 0; query < count; query++)
    states[2 * query + 1] = workspace.settled[workspace.order[batch.first + query]] ? 0 : UNBOUNDED_RADIUS;
  const totalListBytes = count * getListBytes(workspace);
  return {
    shader: KNN_SHADER,
    buffers: {
      queries: getGroupRangePoints(workspace, batch),
      blocks,
      routes,
      states,
      positions: totalListBytes,
      squares: totalListBytes,
    },
    dispatches: buildDispatches(workspace, batch, segments, blocks.length / 3),
    read: { states: states.byteLength, positions: 4 * count * getTrimThreshold(workspace) },
  };
}
