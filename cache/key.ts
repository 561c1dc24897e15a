import { type Digest, digestValue } from "./digest.ts";

/**
 * The components of a task's cache key, which determine its result. Paths, timestamps, step names and resources are
 * deliberately excluded.
 */
export interface KeyParts {
  /** Digest of the module and its imports: kernels, package versions, and the code that serializes its port types. */
  readonly code: Digest;
  /** Parameter values with defaults applied, so that writing a default explicitly doesn't change the key. */
  readonly params: Readonly<Record<string, unknown>>;
  /** By port, the digest of the input content (including a gather's axis names and values), followed by its kind. */
  readonly inputs: Readonly<Record<string, string>>;
}

/** Returns the cache key of a task. The keys of `params` and `inputs` must be in declaration order. */
export function computeTaskKey({ code, params, inputs }: KeyParts): Digest {
  return digestValue("task", [code, params, inputs]);
}
