import { CacheIndex } from "./cache-index.ts";
import { ContentStore } from "./content-store.ts";
import { InputHasher } from "./input-hasher.ts";

export interface Cache {
  readonly store: ContentStore;
  readonly index: CacheIndex;
  readonly inputs: InputHasher;
}

/** Opens the cache in `directory`, passes the cache to `callback`, and closes the index when `callback` settles. */
export async function withCache<Result>(
  directory: string,
  access: "read" | "write",
  callback: (cache: Cache) => Promise<Result>,
): Promise<Result> {
  const cacheIndex = new CacheIndex(directory, access === "read");
  try {
    return await callback({
      store: new ContentStore(directory),
      index: cacheIndex,
      inputs: new InputHasher(cacheIndex),
    });
  } finally {
    cacheIndex.close();
  }
}
