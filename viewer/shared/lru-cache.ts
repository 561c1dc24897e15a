/** A cache that evicts its least recently used entries while their total size exceeds `maxBytes`. */
export class LruCache<Value> {
  private readonly entries = new Map<string, { value: Value; bytes: number }>();
  private readonly pendingLoads = new Map<string, Promise<Value>>();
  private totalBytes = 0;
  private readonly maxBytes: number;
  private readonly measureBytes: (value: Value) => number;

  constructor(maxBytes: number, measureBytes: (value: Value) => number) {
    this.maxBytes = maxBytes;
    this.measureBytes = measureBytes;
  }

  get(key: string): Value | undefined {
    const entry = this.entries.get(key);
    if (entry && this.entries.delete(key)) this.entries.set(key, entry);
    return entry?.value;
  }

  /** Stores `value`. The newest entry is retained even if it alone exceeds `maxBytes`. */
  set(key: string, value: Value): void {
    const bytes = this.measureBytes(value);
    this.totalBytes += bytes - (this.entries.get(key)?.bytes ?? 0);
    this.entries.delete(key);
    for (const [oldKey, entry] of this.entries) {
      if (this.totalBytes <= this.maxBytes) break;
      this.entries.delete(oldKey);
      this.totalBytes -= entry.bytes;
    }
    this.entries.set(key, { value, bytes });
  }

  /** Returns the cached value, or calls `load` once for all concurrent callers. A rejection is not cached. */
  async getOrLoad(key: string, load: () => Promise<Value>): Promise<Value> {
    const cached = this.get(key) ?? this.pendingLoads.get(key);
    if (cached !== undefined) return cached;
    const pendingLoad = load();
    this.pendingLoads.set(key, pendingLoad);
    try {
      const value = await pendingLoad;
      this.set(key, value);
      return value;
    } finally {
      this.pendingLoads.delete(key);
    }
  }
}

/** Returns the total byte length of the typed arrays in the plain data `value`. */
export function measureArrayBytes(value: unknown): number {
  if (ArrayBuffer.isView(value)) return value.byteLength;
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce<number>((bytes, member) => bytes + measureArrayBytes(member), 0);
}
