import { fileURLToPath } from "node:url";
import { type Digest, digestFile, digestValue } from "../../../cache/digest.ts";
import { getPortableSignature } from "../../../cache/input-hasher.ts";
import { CodeDigests } from "../../catalog/code-digests.ts";
import type { CodeInfo } from "../../catalog/info.ts";
import { splitPart } from "../../module/split-part.ts";
import { getOperationCode, listTaskSources } from "../../plan/task.ts";
import type { Batch, ExecutorContext } from "../executor.ts";

export interface ExpectedFile {
  readonly path: string;
  readonly digest: Digest;
  /** The digest of the file's stat signatures. A file whose signatures still match does not need to be hashed. */
  readonly signatureDigest?: Digest;
}

/**
 * The files and code from which a batch's cache keys were computed. A Slurm job verifies their digests, because the
 * batch references the files by path and may run long after the files were hashed.
 */
export interface ExpectedInputs {
  readonly files: readonly ExpectedFile[];
  readonly code: CodeInfo;
  /** The combined digest of the code and of the versions of the packages that the code imports. */
  readonly versionsDigest: Digest;
}

/** Hashes stat signatures without their device numbers, which differ between machines for a shared file system. */
export function digestPortableSignatures(signatures: readonly (readonly [name: string, signature: string])[]): Digest {
  const portableSignatures = signatures.map(([name, signature]) => [name, getPortableSignature(signature)]);
  return digestValue("state", portableSignatures);
}

/** Returns a `CodeDigests` without a storage digest, for comparing package versions between machines. */
export const createVersionDigests = () => new CodeDigests("" as Digest);

/** Returns the distinct digests that `batch` reads from the content store. */
export function listStoredInputs(batch: Batch): Digest[] {
  return [
    ...new Set(
      batch.tasks.flatMap(listTaskSources).flatMap((source) => (source.kind === "stored" ? [source.digest] : [])),
    ),
  ];
}

export interface ExpectedInputIndex {
  /**
   * The digest of the run's code and environment. A job can claim another run's work items only if both runs have the
   * same digest.
   */
  readonly digest: Digest;
  getForBatch(batch: Batch): ExpectedInputs;
}

/**
 * Hashes the compiled code of `plan`, and returns an index for looking up the expected code and input file digests of
 * each batch.
 */
export async function indexExpectedInputs({
  plan,
  inputSnapshots,
  catalog,
}: ExecutorContext): Promise<ExpectedInputIndex> {
  const versionDigests = createVersionDigests();
  const expectedByUrl = new Map<string, ExpectedInputs>();
  for (const code of plan.tasks.map(({ operation }) => getOperationCode(operation))) {
    if (expectedByUrl.has(code.url)) continue;
    const path = fileURLToPath(code.url);
    const compiledFile = { path, digest: await digestFile(path) };
    expectedByUrl.set(code.url, {
      files: [catalog.manifest, compiledFile],
      code,
      versionsDigest: versionDigests.get(code),
    });
  }
  const inputs = new Map<string, ExpectedFile>();
  for (const [path, { digest, files: parts }] of inputSnapshots) {
    const signatureDigest = digestPortableSignatures(parts.map(({ name, signature }) => [name, signature]));
    inputs.set(path, {
      path,
      digest,
      signatureDigest: parts.some((part) => part.isRecentlyModified) ? undefined : signatureDigest,
    });
  }
  const environments = plan.tasks.flatMap(({ params }) => [params["inherited environment"], params["tool version"]]);
  return {
    digest: digestValue("expected", [[...expectedByUrl.values()], [...new Set(environments)], process.env.PATH]),
    getForBatch(batch) {
      const expected = expectedByUrl.get(batch.address.url) as ExpectedInputs;
      const paths = new Set(
        batch.tasks
          .flatMap(listTaskSources)
          .flatMap((source) => (source.kind === "file" ? [splitPart(source.path).path] : [])),
      );
      return {
        ...expected,
        files: [...expected.files, ...Array.from(paths, (path) => inputs.get(path) as ExpectedFile)],
      };
    },
  };
}
