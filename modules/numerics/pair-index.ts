/** Assigns consecutive indices to pairs of uint32 values in insertion order, several times faster than a Map. */
export class PairIndex {
  size = 0;
  /** The two values of each pair, in index order. */
  private keys = new Uint32Array(256);
  /** Open-addressing hash table of pair indices plus 1, with a load factor of at most 0.5. */
  private slots = new Int32Array(256);

  getFirst(pair: number): number {
    return this.keys[2 * pair];
  }

  getSecond(pair: number): number {
    return this.keys[2 * pair + 1];
  }

  /** Returns the index of the pair, or -1 if it has not been added. */
  find(first: number, second: number): number {
    return this.slots[this.findSlot(first, second)] - 1;
  }

  /** Adds the pair if it is absent, and returns its index. A new pair gets the index `size` - 1. */
  add(first: number, second: number): number {
    const slot = this.findSlot(first, second);
    if (this.slots[slot] > 0) return this.slots[slot] - 1;
    this.keys[2 * this.size] = first;
    this.keys[2 * this.size + 1] = second;
    this.slots[slot] = ++this.size;
    if (2 * this.size === this.slots.length) this.doubleCapacity();
    return this.size - 1;
  }

  private findSlot(first: number, second: number): number {
    const { keys, slots } = this;
    const indexMask = slots.length - 1;
    const hash = Math.imul(first, 0x9e3779b1) ^ Math.imul(second, 0x85ebca6b);
    let slot = Math.imul(hash ^ (hash >>> 15), 0xc2b2ae35) >>> Math.clz32(indexMask);
    for (let entry = slots[slot]; entry > 0; entry = slots[slot]) {
      if (keys[2 * entry - 2] === first && keys[2 * entry - 1] === second) break;
      slot = (slot + 1) & indexMask;
    }
    return slot;
  }

  private doubleCapacity(): void {
    const keys = new Uint32Array(2 * this.keys.length);
    keys.set(this.keys);
    this.keys = keys;
    this.slots = new Int32Array(keys.length);
    for (let pair = 0; pair < this.size; pair++)
      this.slots[this.findSlot(this.getFirst(pair), this.getSecond(pair))] = pair + 1;
  }
}
