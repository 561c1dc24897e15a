import { resolve } from "node:path";
import { EnvironmentStore } from "../../cache/environment-store.ts";
import type { InputSnapshot } from "../../cache/input-hasher.ts";
import { LiveRun } from "../../cache/live-runs.ts";
import type { Step } from "../pipeline/model.ts";
import type { Task } from "../plan/task.ts";
import type { ResolvedSoftware, SoftwareContext, SoftwareDescription } from "./software.ts";

/** For each parameter that declares software, the parameter that has its identity, and its name in messages. */
export const SOFTWARE_KINDS = {
  conda: { keyedParam: "conda packages", noun: "Conda environment" },
  container: { keyedParam: "container image", noun: "container image" },
} as const;

/** The software of one step's tasks, in a run record. A step has several if its software varies along an axis. */
export type SoftwareRecord = SoftwareDescription & { readonly step: string };

export interface SoftwareOptions {
  readonly mode: SoftwareContext["mode"];
  readonly signal?: AbortSignal;
  readonly onStatus?: (message: string) => void;
}

/** One distinct value of `conda` or `container`, and the tasks that have it. */
interface Declaration {
  readonly key: keyof typeof SOFTWARE_KINDS;
  readonly value: unknown;
  readonly step: Step;
  readonly tasks: Task[];
  software?: ResolvedSoftware;
  installation?: Promise<void>;
}

/** The Conda environments and container images that a plan's commands declare. */
export class PlanSoftware {
  private readonly declarations = new Map<string, Declaration>();
  private readonly declarationsByTask = new Map<Task, Declaration>();
  /** Installations run one at a time, because they share the user's package cache. */
  private installationQueue: Promise<unknown> = Promise.resolve();

  constructor(tasks: readonly Task[], steps: readonly Step[]) {
    const commandSteps = new Map(steps.filter(({ module }) => module.isCommand).map((step) => [step.name, step]));
    for (const task of tasks) {
      const step = commandSteps.get(task.step as string);
      const key = "conda" in task.params ? "conda" : "container";
      const value = task.params[key];
      if (!step || value === undefined) continue;
      const id = JSON.stringify([key, value, step.args.get(key)?.location.directory]);
      const declaration = this.declarations.getOrInsert(id, { key, value, step, tasks: [] });
      declaration.tasks.push(task);
      this.declarationsByTask.set(task, declaration);
    }
  }

  /**
   * Adds the identity of each task's software to its params, and therefore to its cache key. Unless `mode` is `offline`,
   * new software is also installed, so that a failure is reported before any task runs.
   */
  async resolveAll(cacheDirectory: string, { mode, signal, onStatus = () => undefined }: SoftwareOptions) {
    if (this.declarations.size === 0) return;
    const store = new EnvironmentStore(cacheDirectory);
    const liveRun = mode === "offline" ? undefined : new LiveRun(cacheDirectory);
    try {
      for (const declaration of this.declarations.values()) {
        const { key, value, step, tasks } = declaration;
        const location = step.args.get(key)?.location ?? step.location;
        const subject = `the ${SOFTWARE_KINDS[key].noun} of step "${step.name}"`;
        const context = { store, mode, location, subject, signal, reportStatus: onStatus };
        declaration.software = await (key === "conda"
          ? (await import("./conda-environment.ts")).resolveCondaEnvironment(value, context)
          : (await import("./container-image.ts")).resolveContainerImage(value as string, context));
        const identity = declaration.software?.identity ?? "not resolved yet";
        for (const { params } of tasks) Object.assign(params, { [SOFTWARE_KINDS[key].keyedParam]: identity });
        if (key === "conda") {
          const request = (await import("./conda-declaration.ts")).parseCondaDeclaration(value, location);
          // A spec's channel is omitted, since its URL may contain a token.
          const packageSpecs =
            "packages" in request ? [] : request.dependencies.map((spec) => spec.replace(/^\S+::/, ""));
          for (const task of tasks) Object.assign(task, { packageSpecs });
        }
        if (mode !== "offline" && declaration.software?.isNew) await declaration.software.install();
      }
    } finally {
      liveRun?.end();
    }
  }

  /**
   * Installs the software of `task` unless it is present and unmodified, and replaces the task's `conda` or `container`
   * with the installed software. If that fails, the promises of all tasks that share it reject with the same error.
   */
  installForTask(task: Task): Promise<void> | undefined {
    const declaration = this.declarationsByTask.get(task);
    if (!declaration) return undefined;
    declaration.installation ??= this.installationQueue.then(async () => {
      const installed = await (declaration.software as ResolvedSoftware).install();
      for (const { params, policy } of declaration.tasks) {
        const value = typeof installed === "string" ? installed : { ...installed, hasGpus: !!policy.resources.gpus };
        Object.assign(params, { [declaration.key]: value });
      }
    });
    this.installationQueue = declaration.installation.catch(() => undefined);
    return declaration.installation;
  }

  async installAll(): Promise<void> {
    for (const { tasks } of this.declarations.values()) await this.installForTask(tasks[0]);
  }

  /** Returns the resolved software by step. `inputSnapshots` supplies the digests of image files. */
  listRecords(inputSnapshots?: ReadonlyMap<string, InputSnapshot>): SoftwareRecord[] {
    return [...this.declarations.values()].flatMap(({ software, tasks, value }) => {
      if (!software) return [];
      const snapshot = tasks[0].inputs.image && inputSnapshots?.get(resolve(value as string));
      const description = { ...software.description, ...(snapshot && { digest: `sha256:${snapshot.digest}` }) };
      return Array.from(new Set(tasks.map(({ step }) => step as string)), (step) => ({ step, ...description }));
    });
  }
}
