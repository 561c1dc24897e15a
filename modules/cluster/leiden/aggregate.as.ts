import {
  accumulateEdgeWeights,
  EDGE_BYTES,
  getTargetMask,
  getU32,
  PREFETCH_ROW_COUNT,
  popSetWeight,
  prefetchRows,
  roundWeightUp,
  selectEdgeFormat,
  setEdge,
  setRowEnd,
  setU32,
} from "./edges.as";

export { prefetchSink } from "../../numerics/prefetch.as";

// The aggregate graph has one node per part. Edges within a part contribute only to that part's strength.

// Each kernel instance has its own copy of these globals.
let rows: usize = 0;
let partCount: u32 = 0;
let parts: usize = 0;
let members: usize = 0;
let memberEnds: usize = 0;
let weightScale: f64 = 0;
let newRows: usize = 0;
let nextEdgeAddress: usize = 0;
let totalWeight: f64 = 0;

/**
 * Initializes the aggregation of a graph. `members` lists nodes grouped by part, and `memberEnds` has each group's end
 * index. Integer weights are multiplied by `scale`, and the new rows refer
 * to consecutive edges that start at `edgesAddress`.
 */
export function initializeAggregation(
  nodeCount: u32,
  rowsAddress: usize,
  newPartCount: u32,
  partsAddress: usize,
  membersAddress: usize,
  memberEndsAddress: usize,
  scale: f64,
  newRowsAddress: usize,
  edgesAddress: usize,
): void {
  selectEdgeFormat(nodeCount);
  rows = rowsAddress;
  partCount = newPartCount;
  parts = partsAddress;
  members = membersAddress;
  memberEnds = memberEndsAddress;
  weightScale = scale;
  newRows = newRowsAddress;
  nextEdgeAddress = edgesAddress;
  totalWeight = 0;
}

/**
 * Writes the rows of consecutive parts, starting at `firstPart`, and returns the index of the next part. Their edges are
 * written to `output`, and the caller must copy them to the addresses in the rows. The function returns after the row
 * that reaches `minBytes` of output.
 */
export function aggregateParts(firstPart: u32, output: usize, minBytes: usize, setWeights: usize, touched: usize): u32 {
  const mask = getTargetMask(partCount);
  const scale = weightScale;
  const endMember = getU32(memberEnds, partCount - 1);
  let member = firstPart > 0 ? getU32(memberEnds, firstPart - 1) : 0;
  let edge = output;
  let part = firstPart;
  for (; part < partCount && edge - output < minBytes; part++) {
    let count: u32 = 0;
    for (const end = getU32(memberEnds, part); member < end; member++) {
      if (member % PREFETCH_ROW_COUNT === 0) prefetchRows(rows, members, member, endMember);
      const node = getU32(members, member);
      count = inline.always(accumulateEdgeWeights(rows, node, parts, setWeights, touched, count));
    }
    const rowStart = edge;
    let rowWeight: i64 = 0;
    for (let index: u32 = 0; index < count; index++) {
      const other = getU32(touched, index);
      const weight = popSetWeight(setWeights, other);
      if (other === part) continue;
      // Adding 2^52 stores the rounded integer in the low mantissa bits.
      const scaled = u32(reinterpret<u64>(f64(weight) * scale + 2 ** 52));
      setEdge(edge, other, roundWeightUp(scaled + u32(scaled === 0), mask));
      rowWeight += weight;
      edge += EDGE_BYTES;
    }
    totalWeight += f64(rowWeight) * scale;
    setU32(newRows, 2 * part, nextEdgeAddress);
    nextEdgeAddress += edge - rowStart;
    setRowEnd(newRows, part, nextEdgeAddress);
  }
  return part;
}

/** Returns the total weight of the rows written so far, in the new graph's unit. */
export function getTotalWeight(): f64 {
  return totalWeight;
}
