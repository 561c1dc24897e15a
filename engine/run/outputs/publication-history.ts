import { relative, sep } from "node:path";
import type { Cache } from "../../../cache/cache.ts";
import { digestBytes } from "../../../cache/digest.ts";
import type { PreparedRun } from "../prepare.ts";
import { areFileDigestsEqual, type FileDigests, type ManifestEntry, readManifest } from "./manifest.ts";
import type { OutputTree } from "./output-tree.ts";

/** The files that earlier runs published in an output directory. */
export interface EarlierOutputs {
  /** The files of the pipeline that is running. */
  readonly ownFiles: FileDigests;
  readonly otherPipelines: readonly ManifestEntry[];
  /** Whether the files are known from a valid manifest, and not only from the cache index. */
  readonly hasManifest: boolean;
}

/**
 * Attributes the files of an output directory to pipelines. A manifest identifies a pipeline by its name and text, and
 * has no path that would differ between equal runs. The cache index records which pipeline file published the files,
 * which distinguishes an edited pipeline from another one of the same name. If neither identifies a pipeline as the
 * running one, it counts as another pipeline, whose files are never deleted.
 */
export class PublicationHistory {
  readonly identity: Omit<ManifestEntry, "files">;
  /** The name, output directory and pipeline file. Rows from releases without manifests lack the pipeline file. */
  private readonly indexKey: readonly [string, string, string];
  private readonly cache: Cache;

  constructor({ plan, files, isBuiltIn, outputDirectory }: PreparedRun, cache: Cache) {
    const [[pipelinePath, pipelineText]] = files;
    const relativizePath = (path: string) => relative(cache.store.directory, path).replaceAll(sep, "/");
    const { name } = plan.summary;
    this.identity = { name, source: isBuiltIn ? "built-in" : digestBytes(pipelineText) };
    this.indexKey = [name, relativizePath(outputDirectory), isBuiltIn ? "" : relativizePath(pipelinePath)];
    this.cache = cache;
  }

  /** Reads the earlier outputs in `tree`. `outputs` are the files that the running pipeline is about to publish. */
  async readEarlierOutputs(tree: OutputTree, outputs: FileDigests): Promise<EarlierOutputs> {
    const entries = readManifest(tree.root);
    if (!entries) return this.inferFromIndex(tree);
    const namesakes = entries.filter(({ name }) => name === this.identity.name);
    const ownEntry =
      namesakes.find(({ source }) => source === this.identity.source) ??
      namesakes.find(
        ({ files }) => areFileDigestsEqual(files, outputs) || areFileDigestsEqual(files, this.readOwnIndexRow()),
      );
    return {
      ownFiles: ownEntry?.files ?? new Map(),
      otherPipelines: entries.filter((entry) => entry !== ownEntry),
      hasManifest: true,
    };
  }

  recordFiles(files: FileDigests): void {
    if (!areFileDigestsEqual(files, this.readOwnIndexRow()))
      this.cache.index.set("published", JSON.stringify(this.indexKey), Object.fromEntries(files));
  }

  private readOwnIndexRow(): FileDigests {
    return this.readIndexRow(JSON.stringify(this.indexKey));
  }

  private readIndexRow(key: string): FileDigests {
    return new Map(Object.entries(this.cache.index.get("published", key) ?? {}));
  }

  /** Attributes only the files that still have a recorded digest, since the directory may have been recreated. */
  private async inferFromIndex(tree: OutputTree): Promise<EarlierOutputs> {
    const [ownName, ownDirectory, ownFile] = this.indexKey;
    const ownFiles = new Map();
    const otherPipelines: ManifestEntry[] = [];
    for (const key of this.cache.index.listKeys("published")) {
      const recordedFiles = key.includes(JSON.stringify(ownDirectory)) ? this.readIndexRow(key) : undefined;
      // A row that has files has passed its checksum, so its key is valid JSON.
      if (!recordedFiles?.size) continue;
      const [name, directory, file = ownFile] = JSON.parse(key);
      if (directory !== ownDirectory) continue;
      const files = name === ownName && file === ownFile ? ownFiles : new Map();
      for (const [path, digest] of recordedFiles) if ((await tree.getDigest(path)) === digest) files.set(path, digest);
      if (files !== ownFiles && files.size > 0)
        otherPipelines.push({ name, source: file === "" ? "built-in" : "unknown", files });
    }
    return { ownFiles, otherPipelines, hasManifest: false };
  }
}
