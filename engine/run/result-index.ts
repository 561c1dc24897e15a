import { homedir } from "node:os";
import type { CacheIndex } from "../../cache/cache-index.ts";
import { type Digest, digestValue } from "../../cache/digest.ts";
import {
  digestImplicitInput,
  type ImplicitInputName,
  type ImplicitInputs,
  parseImplicitInputName,
  UNREPRODUCIBLE_DIGEST,
} from "../../cache/implicit-inputs.ts";
import { formatPath } from "../common/diagnostics.ts";
import { getOperationCode, type Task } from "../plan/task.ts";
import type { OutputDigests } from "./task-key-builder.ts";

const MAX_REASONS = 3;

const getImplicitInputsKey = (key: Digest) => digestValue("implicit inputs", key);

/** Hashes the paths from which a module may have derived the paths of its implicit inputs. */
const digestLocation = (task: Task) => digestValue("location", [process.cwd(), homedir(), task.files]);

function describeChange(name: ImplicitInputName): string {
  const { kind, subject } = parseImplicitInputName(name);
  if (kind === "opaque") return `its module ${subject}, so its result is never reused`;
  if (kind === "environment") return "the set of environment variables changed";
  return kind === "variable" ? `environment variable ${subject} changed` : `${kind} ${formatPath(subject)} changed`;
}

/**
 * Looks up and records task results. A result of user code has a second row in the index, which lists its implicit
 * inputs. The result is reused only while they are unchanged.
 */
export class ResultIndex {
  private readonly currentDigests = new Map<ImplicitInputName, Digest>();
  private readonly index: CacheIndex;

  constructor(index: CacheIndex) {
    this.index = index;
  }

  /** Returns the outputs recorded under `key`, or undefined if there are none or `task` cannot reuse them. */
  findOutputs(task: Task, key: Digest): OutputDigests | undefined {
    const outputs = this.index.get("results", key);
    if (!outputs || !getOperationCode(task.operation).userCode) return outputs;
    const row = this.index.get("results", getImplicitInputsKey(key));
    return row && this.compareImplicitInputs(task, row).length === 0 ? outputs : undefined;
  }

  /** Returns the reasons why `task` cannot reuse the result recorded under `key`, or undefined if there is no result. */
  explainStaleResult(task: Task, key: Digest): string[] | undefined {
    const row = getOperationCode(task.operation).userCode && this.index.get("results", getImplicitInputsKey(key));
    const reasons = row ? this.compareImplicitInputs(task, row) : [];
    return reasons.length > 0 ? reasons.slice(0, MAX_REASONS) : undefined;
  }

  /** Returns whether the result under `key` was computed from files of a location other than that of `task`. */
  isFromOtherLocation(task: Task, key: Digest): boolean {
    const location = this.index.get("results", getImplicitInputsKey(key))?.location;
    return location !== undefined && location !== digestLocation(task);
  }

  recordResult(task: Task, key: Digest, outputs: OutputDigests, implicitInputs: ImplicitInputs = {}): void {
    this.index.set("results", key, outputs);
    if (!getOperationCode(task.operation).userCode) return;
    const hasPaths = Object.keys(implicitInputs).some((name) => /^(file|directory):/.test(name));
    const row = { ...implicitInputs, ...(hasPaths && { location: digestLocation(task) }) };
    this.index.set("results", getImplicitInputsKey(key), row);
  }

  private compareImplicitInputs(task: Task, { location, ...inputs }: Record<string, Digest>): string[] {
    if (location && location !== digestLocation(task)) return ["its module reads files, and its location changed"];
    return (Object.entries(inputs) as [ImplicitInputName, Digest][])
      .filter(
        ([name, digest]) =>
          digest === UNREPRODUCIBLE_DIGEST ||
          digest !== this.currentDigests.getOrInsertComputed(name, digestImplicitInput),
      )
      .map(([name]) => describeChange(name));
  }
}
