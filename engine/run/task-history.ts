import type { CacheIndex, ExecutionRow, SourceFingerprint } from "../../cache/cache-index.ts";
import { type Digest, digestValue } from "../../cache/digest.ts";
import type { KeyParts } from "../../cache/key.ts";
import { listTaskVariables } from "../command/secrets.ts";
import { formatPath } from "../common/diagnostics.ts";
import { mapValues } from "../common/objects.ts";
import { SOFTWARE_KINDS } from "../environments/plan-software.ts";
import { splitPart } from "../module/split-part.ts";
import { listBindingSources, type Task, type ValueSource } from "../plan/task.ts";
import { describePackageChanges, getPackageList, PACKAGES_PARAM } from "./package-changes.ts";
import type { OutputDigests, TaskKeyBuilder } from "./task-key-builder.ts";

const MAX_VALUE_LENGTH = 60;
const DIGEST_PREFIX_LENGTH = 16;
/** The length of `sha256:` and 12 digits, which is how container engines abbreviate a digest. */
const IMAGE_DIGEST_LENGTH = 19;
/** Maximum number of sources of one port that a row lists. Each takes about 100 bytes. */
const MAX_RECORDED_SOURCES = 10_000;
/** The display names of a command's environment parameters, which are described one variable at a time instead. */
const ENVIRONMENT_PARAMS = ['parameter "env"', 'parameter "inherited environment"'];
const PACKAGES_PART = `parameter "${PACKAGES_PARAM}"`;

/** What is known of a task in a run or a dry run. */
export interface TaskState {
  /** The components of the task's key. `inputs` is absent while a dependency has no outputs. */
  readonly parts: Omit<KeyParts, "inputs"> & Partial<KeyParts>;
  readonly key?: Digest;
  readonly outputs?: OutputDigests;
  /** The reasons why the result under `key` is not reused, although the key is unchanged. */
  readonly staleReasons?: readonly string[];
}

type TaskIdentity = Pick<Task, "step" | "label">;

export type TaskStateGetter = (task: Task) => TaskState;

/** A difference between two executions of a task, such as `parameter "k" changed` with the detail `from 10 to 20`. */
export interface KeyChange {
  readonly summary: string;
  readonly detail?: string;
  /** The name of the input port, if the change is to an input. */
  readonly port?: string;
}

export const CODE_CHANGE = "code changed";

export const formatKeyChange = ({ summary, detail }: KeyChange) => (detail ? `${summary} ${detail}` : summary);

const abbreviateDigest = (digest: string) => digest.slice(0, DIGEST_PREFIX_LENGTH);

/**
 * Returns the components of a cache key by display name. A parameter value of up to `MAX_VALUE_LENGTH` characters is
 * formatted as JSON unless it is secret, and every other component as `#` and a digest prefix.
 */
function describeKeyParts(task: Task, { code, params, inputs = {} }: TaskState["parts"]): Record<string, string> {
  const formatDigest = (digest: string) => `#${abbreviateDigest(digest)}`;
  const parts: Record<string, string> = { code: formatDigest(code) };
  for (const [name, value] of Object.entries(params)) {
    const isImageDigest = name === SOFTWARE_KINDS.container.keyedParam;
    const text = JSON.stringify(isImageDigest ? String(value).slice(0, IMAGE_DIGEST_LENGTH) : value);
    const isShown = text.length <= MAX_VALUE_LENGTH && !task.secretParams?.includes(name);
    parts[`parameter "${name}"`] = isShown ? text : formatDigest(digestValue("param", value));
  }
  for (const [name, value] of listTaskVariables(task))
    if (value !== undefined) parts[`environment variable "${name}"`] = formatDigest(digestValue("variable", value));
  for (const [name, digest] of Object.entries(inputs)) parts[`input "${name}"`] = formatDigest(digest);
  return omitEnvironmentParams(task, parts);
}

function omitEnvironmentParams({ operation }: Task, parts: Record<string, string>): Record<string, string> {
  if (operation.kind !== "module" || !operation.module.isCommand) return parts;
  return Object.fromEntries(Object.entries(parts).filter(([name]) => !ENVIRONMENT_PARAMS.includes(name)));
}

/** Returns the name of the module that `task` runs, or of the type that it reads or writes. */
export const getOperationName = ({ operation }: Task) =>
  operation.kind === "module" ? operation.module.name : `the ${operation.type.name} type`;

/**
 * Stores the key components and the input sources of each execution, so that two executions can be compared along their
 * whole ancestry. Tasks with equal keys have separate rows, because their ancestries differ. The history never affects
 * cache lookups.
 */
export class TaskHistory {
  private readonly recordedTasks = new Set<Task>();
  private readonly recordedKeys = new Set<Digest>();
  private readonly index: CacheIndex;
  private readonly pipelineName: string;
  private readonly keyBuilder: TaskKeyBuilder;

  constructor(index: CacheIndex, pipelineName: string, keyBuilder: TaskKeyBuilder) {
    this.index = index;
    this.pipelineName = pipelineName;
    this.keyBuilder = keyBuilder;
  }

  /** Returns the execution of the task `identity` whose cache key starts with `keyPrefix`. */
  findExecution(identity: TaskIdentity, keyPrefix: string): ExecutionRow | undefined {
    const row = this.index.get("history", this.formatIdentity(identity) + keyPrefix);
    return row && "parts" in row ? row : undefined;
  }

  /** Returns the last execution with the pipeline name, step and axis values of `task`. */
  findLastExecution(task: Task): ExecutionRow | undefined {
    const row = this.index.get("history", this.formatIdentity(task));
    if (row && "key" in row) return this.findExecution(task, row.key);
    return row && "parts" in row ? row : undefined;
  }

  /** Returns the reasons why the result under `key` was last replaced, if its implicit inputs had changed. */
  findStaleReasons(key: Digest): readonly string[] | undefined {
    const row = this.index.get("history", key);
    return row && "staleReasons" in row ? row.staleReasons : undefined;
  }

  /** Stores an execution of `task` as its last. `getState` must return the outputs of each dependency. */
  recordExecution(task: Task, state: TaskState & { key: Digest }, getState: TaskStateGetter): void {
    const { index } = this;
    const sources = mapValues(task.inputs, (binding) => {
      const portSources = listBindingSources(binding);
      if (portSources.length > MAX_RECORDED_SOURCES) return undefined;
      return portSources.map((source) => this.fingerprintSource(source, getState));
    });
    const parts = describeKeyParts(task, state.parts);
    const [identity, key] = [this.formatIdentity(task), abbreviateDigest(state.key)];
    index.set("history", identity + key, { parts, module: getOperationName(task), sources });
    if (task.step !== undefined) index.set("history", identity, { key });
    if (state.staleReasons) index.set("history", state.key, { staleReasons: state.staleReasons });
    if (parts[PACKAGES_PART] && !index.get("history", parts[PACKAGES_PART]))
      index.set("history", parts[PACKAGES_PART], getPackageList(task));
    this.recordedTasks.add(task);
    this.recordedKeys.add(state.key);
  }

  /**
   * Records the cache hits among `tasks` as executions, if they share a result with a task of this run or their key is
   * new to them. A fully cached run is skipped, so that it writes nothing.
   */
  recordCacheHits(tasks: readonly Task[], getState: (task: Task) => (TaskState & { key: Digest }) | undefined): void {
    if (this.recordedTasks.size === 0) return;
    for (const task of tasks) {
      const state = getState(task);
      if (!state || this.recordedTasks.has(task)) continue;
      if (this.recordedKeys.has(state.key) || !this.findExecution(task, abbreviateDigest(state.key)))
        this.recordExecution(task, state, getState as TaskStateGetter);
    }
  }

  /** Returns the fingerprint of `source`. Its digest is empty if the source is a literal or is not yet computed. */
  fingerprintSource(source: ValueSource, getState: TaskStateGetter): SourceFingerprint {
    if (source.kind === "literal") return ["", ""];
    if (source.kind === "file") {
      const digest = this.keyBuilder.inputSnapshots.get(splitPart(source.path).path)?.digest ?? "";
      return [abbreviateDigest(digest), formatPath(source.path)];
    }
    const { key = "", outputs } = getState(source.task);
    return [
      abbreviateDigest(outputs?.[source.port] ?? ""),
      source.task.step ?? "",
      abbreviateDigest(key),
      source.task.label,
    ];
  }

  /** Returns how `parts` differ from those of `previous`. If `parts.inputs` is absent, inputs are not compared. */
  listChanges(task: Task, parts: TaskState["parts"], previous: ExecutionRow): KeyChange[] {
    const moduleName = getOperationName(task);
    if (previous.module !== undefined && previous.module !== moduleName)
      return [{ summary: "module changed", detail: `from ${previous.module} to ${moduleName}` }];
    const [before, after] = [omitEnvironmentParams(task, previous.parts), describeKeyParts(task, parts)];
    return [...new Set([...Object.keys(after), ...Object.keys(before)])].flatMap((name) => {
      const port = /^input "(.*)"$/s.exec(name)?.[1];
      if (before[name] === after[name] || (port !== undefined && !parts.inputs)) return [];
      const packageList =
        name === PACKAGES_PART && before[name] && after[name] && this.index.get("history", before[name]);
      if (packageList && "specs" in packageList)
        return {
          summary: "conda packages changed:",
          detail: describePackageChanges(packageList, getPackageList(task)),
        };
      const values = [before[name], after[name]].map((value) => value ?? "unset");
      const detail = values.some((value) => value.startsWith("#")) ? undefined : `from ${values.join(" to ")}`;
      return { summary: `${name} changed`, detail, port };
    });
  }

  private formatIdentity({ step, label }: TaskIdentity): string {
    return JSON.stringify([this.pipelineName, step, label]);
  }
}
