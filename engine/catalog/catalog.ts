import type { Digest } from "../../cache/digest.ts";
import type { ModuleInfo } from "./info.ts";

/** The built-in modules, pipelines, configs and compiled files. The entry point injects them into the engine. */
export interface Catalog {
  readonly version: string;
  readonly modules: ReadonlyMap<string, ModuleInfo>;
  /** Paths of the built-in pipelines, by name. */
  readonly pipelines: ReadonlyMap<string, string>;
  readonly configs: ReadonlyMap<string, string>;
  /** Digest of the code that serializes values into stored files. */
  readonly storageDigest: Digest;
  /** URL of the compiled entry point of worker threads. */
  readonly workerUrl: string;
  /** Path of the compiled entry point of Slurm jobs. */
  readonly slurmJobPath: string;
  /** Path of the build manifest, and its digest at the time it was read. */
  readonly manifest: { readonly path: string; readonly digest: Digest };
  /** Paths to which a user module's imports of "segflow" and TypeBox resolve. */
  readonly library: { readonly sdk: string; readonly typebox: string };
}
