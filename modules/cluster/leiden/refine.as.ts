import {
  accumulateEdgeWeights,
  getF64,
  getU32,
  PREFETCH_ROW_COUNT,
  popSetWeight,
  prefetchRows,
  selectEdgeFormat,
  setF64,
  setU32,
  sumWeightToSet,
} from "./edges.as";

export { prefetchSink } from "../../numerics/prefetch.as";

// Secondary results of `findBestPart`. Each kernel instance has its own copy of these globals.
let bestGain: f64 = 0;
let bestWeight: f64 = 0;
let nodeCut: f64 = 0;

/**
 * Runs Leiden's refinement phase, which splits each community into parts. Nodes start as singletons. In the given
 * `order`, each remaining singleton joins the part of its community with the highest gain, if both are well connected
 * to the rest of the community. Parts grow only along edges, so each is connected. A part's index is its first node.
 *
 * A part's cut is the weight of its edges to the rest of its community. It is computed lazily, and negative until then.
 */
export function refineCommunities(
  firstIndex: u32,
  endIndex: u32,
  nodeCount: u32,
  rows: usize,
  strengths: usize,
  penalty: f64,
  communities: usize,
  totals: usize,
  order: usize,
  parts: usize,
  partTotals: usize,
  partSizes: usize,
  cuts: usize,
  setWeights: usize,
  touched: usize,
): void {
  selectEdgeFormat(nodeCount);
  for (let orderIndex = firstIndex; orderIndex < endIndex; orderIndex++) {
    if (orderIndex % PREFETCH_ROW_COUNT === 0) prefetchRows(rows, order, orderIndex, endIndex);
    const node = getU32(order, orderIndex);
    if (getU32(partSizes, node) > 1) continue;
    const community = getU32(communities, node);
    const total = getF64(totals, community);
    const strength = getF64(strengths, node);
    for (let gainLimit = Infinity; ; gainLimit = bestGain) {
      const count = inline.always(accumulateEdgeWeights(rows, node, parts, setWeights, touched, 0));
      const part = findBestPart(
        strength * penalty,
        gainLimit,
        community,
        communities,
        partTotals,
        setWeights,
        touched,
        count,
      );
      setF64(cuts, node, nodeCut);
      if (part < 0 || !isWellConnected(nodeCut, strength, total, penalty)) break;
      if (getF64(cuts, part) < 0) setF64(cuts, part, f64(sumWeightToSet(rows, part, communities, community)));
      if (!isWellConnected(getF64(cuts, part), getF64(partTotals, part), total, penalty)) continue;
      setU32(parts, node, part);
      setU32(partSizes, part, getU32(partSizes, part) + 1);
      setF64(partTotals, part, getF64(partTotals, part) + strength);
      setF64(cuts, part, getF64(cuts, part) + nodeCut - 2 * bestWeight);
      break;
    }
  }
}

function isWellConnected(cut: f64, strength: f64, communityTotal: f64, penalty: f64): bool {
  return cut >= penalty * strength * (communityTotal - strength);
}

/** Returns the part of `community` with the highest positive gain below `gainLimit`, or -1 if there is none. */
function findBestPart(
  cost: f64,
  gainLimit: f64,
  community: u32,
  communities: usize,
  partTotals: usize,
  setWeights: usize,
  touched: usize,
  count: u32,
): i32 {
  let best = -1;
  let cut: i64 = 0;
  // A part's gain is at most its edge weight, so most parts are rejected without computing the gain.
  let weightThreshold: i64 = 0;
  bestGain = 0;
  for (let index: u32 = 0; index < count; index++) {
    const part = getU32(touched, index);
    const weight = popSetWeight(setWeights, part) & -i64(getU32(communities, part) === community);
    cut += weight;
    if (weight <= weightThreshold) continue;
    const gain = f64(weight) - cost * getF64(partTotals, part);
    if (gain <= bestGain || gain >= gainLimit) continue;
    best = part;
    bestGain = gain;
    bestWeight = f64(weight);
    weightThreshold = i64(gain);
  }
  nodeCut = f64(cut);
  return best;
}
