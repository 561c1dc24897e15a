import { extname } from "node:path";
import type { Cache } from "../../cache/cache.ts";
import { type Digest, digestValue } from "../../cache/digest.ts";
import type { InputSnapshot } from "../../cache/input-hasher.ts";
import type { KeyParts } from "../../cache/key.ts";
import { CodeDigests } from "../catalog/code-digests.ts";
import { formatPath } from "../common/diagnostics.ts";
import { InputError } from "../common/errors.ts";
import { splitPart } from "../module/split-part.ts";
import {
  getKeyedParams,
  getOperationCode,
  listInputPaths,
  mapBindingSources,
  type Plan,
  type Task,
  type ValueSource,
} from "../plan/task.ts";
import { assertDistinctFiles } from "./distinct-files.ts";

/** The digests of a task's outputs, by port name. */
export type OutputDigests = Readonly<Record<string, Digest>>;

/** Computes the components of each task's cache key. */
export class TaskKeyBuilder {
  readonly codeDigests: CodeDigests;
  readonly inputSnapshots: ReadonlyMap<string, InputSnapshot>;

  private constructor(codeDigests: CodeDigests, inputSnapshots: ReadonlyMap<string, InputSnapshot>) {
    this.codeDigests = codeDigests;
    this.inputSnapshots = inputSnapshots;
  }

  /** Creates a builder by hashing every input file of `plan`. Throws an `InputError` if a file cannot be read. */
  static async create(plan: Plan, cache: Cache, storageDigest: Digest): Promise<TaskKeyBuilder> {
    const inputSnapshots = new Map<string, InputSnapshot>();
    for (const path of listInputPaths(plan)) {
      const snapshot = await cache.inputs.getSnapshot(path).catch((error: Error) => {
        throw new InputError(`${formatPath(path)} can't be read: ${error.message}.`);
      });
      inputSnapshots.set(path, snapshot);
    }
    assertDistinctFiles(plan, inputSnapshots);
    return new TaskKeyBuilder(new CodeDigests(storageDigest), inputSnapshots);
  }

  /** Returns the key components that do not depend on the task's inputs. */
  getStaticKeyParts(task: Task): Omit<KeyParts, "inputs"> {
    return { code: this.codeDigests.get(getOperationCode(task.operation)), params: getKeyedParams(task) };
  }

  /** Returns all key components of `task`. `getOutputs` must return the outputs of each task in `task.dependencies`. */
  getKeyParts(task: Task, getOutputs: (dependency: Task) => OutputDigests): KeyParts {
    const identifySource = (source: ValueSource): string => {
      if (source.kind === "taskOutput") return `${getOutputs(source.task)[source.port]} stored`;
      if (source.kind === "literal") return digestValue("literal", source.value);
      // A file's extension is part of the key, because readers select the format by extension. A directory's name is
      // not part of the key, because readers ignore it.
      const { path, part } = splitPart(source.path);
      const { digest, isDirectory } = this.inputSnapshots.get(path) as InputSnapshot;
      const kind = isDirectory ? "folder" : `file${extname(path).toLowerCase()}`;
      // The separator is "/" because an extension can contain "#" but never "/".
      return `${digest} ${kind}${part === undefined ? "" : `/${part}`}`;
    };
    const inputs: Record<string, string> = {};
    for (const port in task.inputs) {
      const binding = task.inputs[port];
      inputs[port] =
        binding.kind === "one"
          ? identifySource(binding.source)
          : digestValue("port", mapBindingSources(binding, identifySource));
    }
    const { code, params } = this.getStaticKeyParts(task);
    return { code, params, inputs };
  }
}
