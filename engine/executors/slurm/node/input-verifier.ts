import { hostname } from "node:os";
import type { CacheIndex } from "../../../../cache/cache-index.ts";
import { digestValue } from "../../../../cache/digest.ts";
import { computeStatSignature, InputHasher } from "../../../../cache/input-hasher.ts";
import { formatPath } from "../../../common/diagnostics.ts";
import type { Batch, BatchFailure, BatchOutcome, TaskArguments } from "../../executor.ts";
import { createVersionDigests, digestPortableSignatures, type ExpectedFile } from "../expected-inputs.ts";
import type { WorkItem } from "../file-queue.ts";
import { refreshDirectoryCache, waitUntil } from "../polling.ts";

const createInputFailure = (message: string): BatchFailure => ({ kind: "failed", isBadInput: true, message });

const createMismatchFailure = (path: string) =>
  createInputFailure(
    `${formatPath(path)} on ${hostname()} does not match its digest from the start of the run. The file has changed, or that node has its own copy.`,
  );

function tryGetSignature(path: string): string | undefined {
  try {
    return computeStatSignature(path);
  } catch {
    return undefined;
  }
}

function hasExpectedEnvironment({ params }: TaskArguments): boolean {
  const expectedDigest = params["inherited environment"];
  if (expectedDigest === undefined) return true;
  const values = (params.inherit as string[]).map((name) => process.env[name]);
  return digestValue("environment", values) === expectedDigest;
}

/**
 * Verifies on the compute node, before and after each batch, that the input files and code match the digests in the
 * cache keys. The verification does not require a running coordinator.
 */
export class InputVerifier {
  private readonly versionDigests = createVersionDigests();
  private readonly digests = new Map<string, unknown>();
  /** An in-memory substitute for the cache index, so that a job hashes each large file at most once. */
  private readonly records = {
    get: (_: string, signature: string) => this.digests.get(signature),
    set: (_: string, signature: string, digest: unknown) => this.digests.set(signature, digest),
  } as unknown as CacheIndex;
  private readonly fileTimeoutMs: number;
  private readonly signal: AbortSignal;

  constructor(fileTimeoutMs: number, signal: AbortSignal) {
    this.fileTimeoutMs = fileTimeoutMs;
    this.signal = signal;
  }

  async runVerified(
    { batch, expected }: WorkItem<Batch>,
    callback: () => Promise<BatchOutcome>,
  ): Promise<BatchOutcome> {
    const initialSignatures = new Map<ExpectedFile, string>();
    for (const file of expected.files) {
      const signature = await waitUntil(() => this.verifyFile(file), this.fileTimeoutMs, this.signal);
      if (signature) initialSignatures.set(file, signature);
      else if (tryGetSignature(file.path)) return createMismatchFailure(file.path);
      else
        return createInputFailure(`${hostname()} can't access ${file.path}. The file must be on a shared file system.`);
    }
    if (this.versionDigests.get(expected.code) !== expected.versionsDigest)
      return createInputFailure(
        `The task's packages have different versions on ${hostname()} than at the start of the run.`,
      );
    if (batch.action === "command" && !batch.tasks.every(hasExpectedEnvironment))
      return createInputFailure(
        'A variable listed in "inherit" has a different value in the Slurm job. Set it under "env" instead.',
      );

    const outcome = await callback();
    for (const [file, signature] of initialSignatures)
      if ((await this.verifyFile(file)) !== signature) return createMismatchFailure(file.path);
    return outcome;
  }

  /** Returns the file's stat signature on this node if its content matches `digest`, and otherwise undefined. */
  private async verifyFile({ path, digest, signatureDigest }: ExpectedFile): Promise<string | undefined> {
    const signature = tryGetSignature(path);
    if (signature && digestPortableSignatures(JSON.parse(signature)) === signatureDigest) return signature;
    const snapshot = await new InputHasher(this.records).getSnapshot(path).catch(() => undefined);
    if (snapshot?.digest === digest) return signature;
    refreshDirectoryCache(path);
    return undefined;
  }
}
