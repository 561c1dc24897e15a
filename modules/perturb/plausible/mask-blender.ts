import type { Mask } from "../../data/mask.ts";
import { OverlapMatrix } from "../../masks/overlap.ts";
import { fillIndices } from "../../numerics/gather.ts";
import type { Random } from "../../numerics/random.ts";
import { RowWriter } from "../errors/row-writer.ts";

/** The smallest fraction of a cell's area that a cell of the other mask must cover to be its partner. */
const MIN_PARTNER_COVERAGE = 0.25;
/** The lowest probability of adopting a cluster that changes outlines but not F1. */
const MIN_OUTLINE_PROBABILITY = 0.25;

/** Cells of the reference and of the alternative that cover about the same pixels, and are exchanged together. */
interface Cluster {
  referenceCount: number;
  alternativeCount: number;
  matchCount: number;
}

/** A mask with cells of both segmentations. The label of a cell is its node plus 1. */
export interface Blend {
  readonly mask: Mask;
  /** The F1 against the reference in percent, if the cells around each adopted cluster still match. */
  readonly f1: number;
}

/**
 * Replaces random clusters of a reference mask's cells with the cells of an alternative mask. Nodes number the
 * reference's cells from 0, and then the alternative's.
 */
export class MaskBlender {
  /** For each node, the node of the other mask that covers most of it, or -1. */
  readonly partners: Int32Array;
  private readonly clusters: Cluster[] = [];
  private readonly clusterByNode: Uint32Array;
  private readonly reference: Mask;
  private readonly alternative: Mask;

  constructor(reference: Mask, alternative: Mask) {
    this.reference = reference;
    this.alternative = alternative;
    const referenceCount = reference.labels.length;
    const overlap = new OverlapMatrix(reference, alternative);
    const pairs = overlap.listPairs(0);
    const coverages = new Float64Array(referenceCount + alternative.labels.length).fill(MIN_PARTNER_COVERAGE);
    this.partners = new Int32Array(coverages.length).fill(-1);
    const offerPartner = (node: number, partner: number, coverage: number) => {
      if (coverage >= coverages[node]) [coverages[node], this.partners[node]] = [coverage, partner];
    };
    for (const { reference: referenceCell, cell } of pairs) {
      const intersection = overlap.getIntersection(referenceCell, cell);
      offerPartner(referenceCell, referenceCount + cell, intersection / overlap.referenceAreas[referenceCell]);
      offerPartner(referenceCount + cell, referenceCell, intersection / overlap.areas[cell]);
    }
    this.clusterByNode = this.groupPartners();
    for (const { reference: referenceCell, iou } of pairs)
      if (iou >= 0.5) this.clusters[this.clusterByNode[referenceCell]].matchCount++;
  }

  /** Adopts clusters in random order, until the next one would take the F1 below `minF1` percent. */
  blend(minF1: number, random: Random): Blend {
    const { clusters } = this;
    const isAdopted = new Uint8Array(clusters.length);
    let matchCount = this.reference.labels.length;
    let totalCount = 2 * matchCount;
    let isExhausted = false;
    for (const [position, index] of random.permutation(clusters.length).entries()) {
      const cluster = clusters[index];
      const nextMatchCount = matchCount - cluster.referenceCount + cluster.matchCount;
      const nextTotalCount = totalCount - cluster.referenceCount + cluster.alternativeCount;
      isExhausted ||= 200 * nextMatchCount < minF1 * nextTotalCount;
      if (!isExhausted) [matchCount, totalCount] = [nextMatchCount, nextTotalCount];
      else if (position >= MIN_OUTLINE_PROBABILITY * clusters.length) break;
      else if (2 * cluster.matchCount < cluster.referenceCount + cluster.alternativeCount) continue;
      isAdopted[index] = 1;
    }
    return { mask: this.paintClusters(isAdopted), f1: (200 * matchCount) / totalCount };
  }

  /** Creates a cluster for each connected component of the graph of partners, and returns each node's cluster. */
  private groupPartners(): Uint32Array {
    const parents = fillIndices(new Uint32Array(this.partners.length));
    const findRoot = (node: number) => {
      let root = node;
      while (parents[root] !== root) root = parents[root] = parents[parents[root]];
      return root;
    };
    for (const [node, partner] of this.partners.entries())
      if (partner >= 0) parents[findRoot(node)] = findRoot(partner);
    const clusterByRoot = new Int32Array(parents.length).fill(-1);
    return parents.map((_, node) => {
      const root = findRoot(node);
      if (clusterByRoot[root] < 0)
        clusterByRoot[root] = this.clusters.push({ referenceCount: 0, alternativeCount: 0, matchCount: 0 }) - 1;
      this.clusters[clusterByRoot[root]][node < this.reference.labels.length ? "referenceCount" : "alternativeCount"]++;
      return clusterByRoot[root];
    });
  }

  /**
   * Paints the adopted clusters' alternative cells over the other clusters' reference cells. A pixel that is in a cell in
   * both masks, but in neither of those, goes to the partner of its alternative cell, so that seams have no holes.
   */
  private paintClusters(isAdopted: Uint8Array): Mask {
    const { reference, alternative, partners } = this;
    const referenceCount = reference.labels.length;
    const isNodeAdopted = this.clusterByNode.map((cluster) => isAdopted[cluster]);
    const writer = new RowWriter(reference.width);
    for (let y = 0; y < reference.height; y++) {
      let [run, otherRun] = [reference.firstRun[y], alternative.firstRun[y]];
      const [runLimit, otherRunLimit] = [reference.firstRun[y + 1], alternative.firstRun[y + 1]];
      for (let x = 0; run < runLimit || otherRun < otherRunLimit;) {
        const start = run < runLimit ? reference.runStart[run] : reference.width;
        const otherStart = otherRun < otherRunLimit ? alternative.runStart[otherRun] : reference.width;
        const node = start <= x ? reference.runCell[run] : -1;
        const otherNode = otherStart <= x ? referenceCount + alternative.runCell[otherRun] : -1;
        const end = node < 0 ? start : reference.runEnd[run];
        const otherEnd = otherNode < 0 ? otherStart : alternative.runEnd[otherRun];
        const next = Math.min(end, otherEnd);
        if (otherNode >= 0 && isNodeAdopted[otherNode]) writer.add(x, next, otherNode + 1);
        else if (node >= 0 && !isNodeAdopted[node]) writer.add(x, next, node + 1);
        else if (node >= 0 && otherNode >= 0) writer.add(x, next, partners[otherNode] + 1);
        if (node >= 0 && end === next) run++;
        if (otherNode >= 0 && otherEnd === next) otherRun++;
        x = next;
      }
      writer.endRow();
    }
    return writer.finish();
  }
}
