/**
 * Holds the edges of one thread's current aggregate graph in kernel memory. A new graph is collected outside that
 * memory while its source is read, and then replaces the current graph, so the memory needs room for only one.
 */
export class AggregateStore {
  private readonly edges: Uint8Array;
  private readonly pendingEdges: Uint8Array;
  private pendingByteCount = 0;
  private readonly isAliasOfCellEdges: boolean;
  /** The bytes of the cell graph that are overwritten at present. */
  private overwrittenBytes?: Uint8Array;

  /** `edges` is the thread's buffer for aggregate graphs. It may be an alias of `cellEdges`. */
  constructor(edges: Uint8Array, cellEdges: Uint8Array) {
    this.edges = edges;
    // The pages of this array are committed only when they are written.
    this.pendingEdges = new Uint8Array(edges.length);
    this.isAliasOfCellEdges = edges.byteOffset === cellEdges.byteOffset;
  }

  /** Returns the address in kernel memory at which the next appended edge will be stored. */
  getNextAddress(): number {
    return this.edges.byteOffset + this.pendingByteCount;
  }

  appendEdges(bytes: Uint8Array): void {
    this.pendingEdges.set(bytes, this.pendingByteCount);
    this.pendingByteCount += bytes.length;
  }

  /**
   * Replaces the current aggregate graph with the appended edges. A graph is never larger than its source, so only a
   * graph that is aggregated from the cell graph overwrites further bytes of it.
   */
  commitEdges(): void {
    if (this.isAliasOfCellEdges) this.overwrittenBytes ??= this.edges.slice(0, this.pendingByteCount);
    this.edges.set(this.pendingEdges.subarray(0, this.pendingByteCount));
    this.pendingByteCount = 0;
  }

  /** Makes the cell graph readable again, which may invalidate the edges of the current aggregate graph. */
  restoreCellGraph(): void {
    if (this.overwrittenBytes) this.edges.set(this.overwrittenBytes);
    this.overwrittenBytes = undefined;
  }
}
