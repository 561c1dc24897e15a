import { signal } from "@preact/signals";
import type { Size, Window } from "../../../modules/data/image.ts";
import { LruCache, measureArrayBytes } from "../../shared/lru-cache.ts";
import { getLevelSize, getTopLevel, TILE_SIZE, type TileAddress } from "../../shared/tiles.ts";

const MAX_CACHED_TILE_BYTES = 300 << 20;
const NOTIFICATION_DELAY_MS = 200;

export interface TileRequest<Tile> {
  readonly key: string;
  load(): Promise<Tile>;
}

/** Returns the pyramid level whose pixels are 0.6 to 1.2 CSS pixels wide at the zoom factor `scale`, if there is one. */
export function selectLevel(size: Size, scale: number): number {
  return Math.max(0, Math.min(getTopLevel(size), Math.floor(0.3 - Math.log2(scale))));
}

/** Returns the tiles of `level` that intersect `visible`, from its center outward. */
export function listVisibleTiles(size: Size, visible: Window, level: number): TileAddress[] {
  const span = TILE_SIZE * 2 ** level;
  const { width, height } = getLevelSize(size, level);
  const tiles: TileAddress[] = [];
  for (
    let row = Math.max(0, Math.floor(visible.y / span));
    row * TILE_SIZE < height && row * span < visible.y + visible.height;
    row++
  )
    for (
      let column = Math.max(0, Math.floor(visible.x / span));
      column * TILE_SIZE < width && column * span < visible.x + visible.width;
      column++
    )
      tiles.push({ level, column, row });
  const getDistance = ({ column, row }: TileAddress) =>
    Math.hypot(
      (column + 0.5) * span - visible.x - visible.width / 2,
      (row + 0.5) * span - visible.y - visible.height / 2,
    );
  return tiles.sort((a, b) => getDistance(a) - getDistance(b));
}

/**
 * Loads and caches the tiles of the current frame. Few requests run at once, so that a tile that has left the view is
 * never requested, and the browser keeps a connection free for other calls.
 */
export class TileLoader<Tile> {
  /** A counter that increases after tiles have loaded or failed. */
  readonly revision = signal(0);
  private notificationTimer?: ReturnType<typeof setTimeout>;
  private readonly tiles = new LruCache<Tile>(MAX_CACHED_TILE_BYTES, measureArrayBytes);
  private readonly activeKeys = new Set<string>();
  private readonly errors = new Map<string, string>();
  private queue: TileRequest<Tile>[] = [];
  private readonly maxActiveCount: number;

  constructor(maxActiveCount: number) {
    this.maxActiveCount = maxActiveCount;
  }

  get(key: string): Tile | undefined {
    return this.tiles.get(key);
  }

  /** Replaces the queue with those of `requests` that are not cached. Returns how many remain, and the first error. */
  request(requests: readonly TileRequest<Tile>[]): { pendingCount: number; error?: string } {
    const currentKeys = new Set(requests.map(({ key }) => key));
    // A failed tile is requested again once it has left the view and returned.
    for (const key of this.errors.keys()) if (!currentKeys.has(key)) this.errors.delete(key);
    const pending = requests.filter(({ key }) => !this.tiles.get(key) && !this.errors.has(key));
    this.queue = pending.filter(({ key }) => !this.activeKeys.has(key));
    this.startRequests();
    return { pendingCount: pending.length, error: this.errors.values().next().value };
  }

  /** Increments `revision`: at once after the last tile, and otherwise after a delay, so that several tiles share a frame. */
  private notifyRenderer(): void {
    const incrementRevision = () => {
      clearTimeout(this.notificationTimer);
      this.notificationTimer = undefined;
      this.revision.value++;
    };
    if (this.activeKeys.size === 0) incrementRevision();
    else this.notificationTimer ??= setTimeout(incrementRevision, NOTIFICATION_DELAY_MS);
  }

  private startRequests(): void {
    for (const { key, load } of this.queue.splice(0, this.maxActiveCount - this.activeKeys.size)) {
      this.activeKeys.add(key);
      load()
        .then(
          (tile) => this.tiles.set(key, tile),
          (error: Error) => this.errors.set(key, error.message),
        )
        .then(() => {
          this.activeKeys.delete(key);
          this.startRequests();
          this.notifyRenderer();
        });
    }
  }
}
