import { afterEach, describe, expect, test, vi } from "vitest";
import { ExitStateResolver } from "../../../../engine/executors/slurm/exit-state-resolver.ts";
import type { WorkClaim } from "../../../../engine/executors/slurm/file-queue.ts";
import { JobAutoscaler } from "../../../../engine/executors/slurm/job-autoscaler.ts";
import { JobRegistry } from "../../../../engine/executors/slurm/job-registry.ts";
import { QueueRegistry } from "../../../../engine/executors/slurm/queue-registry.ts";
import { parseSlurmSettings, toJobResources } from "../../../../engine/executors/slurm/settings.ts";
import { WorkItemTracker } from "../../../../engine/executors/slurm/work-item-tracker.ts";
import { MockSlurmClient, type MockSlurmJob } from "../../../support/mock-slurm.ts";

afterEach(() => void vi.useRealTimers());

interface SimulatedWorker {
  claim?: WorkClaim;
  /** The time at which the worker finishes its claim, or else at which it became idle. */
  finishSeconds: number;
  isSilent?: boolean;
}

/** The coordinator's components with the default settings, on a simulated clock, cluster and file queue. */
class Simulation {
  readonly slurm = new MockSlurmClient();
  readonly workers = new Map<MockSlurmJob, SimulatedWorker>();
  readonly heartbeats = new Map<string, string>();
  readonly results = new Map<WorkClaim, object>();
  /** The time and kind of each item's outcome. */
  readonly outcomes: { seconds: number; kind: string }[] = [];
  /** The number of jobs that the cluster runs concurrently. */
  slotCount = 0;
  seconds = 0;
  private readonly pendingIds: string[] = [];
  private readonly durationsById = new Map<string, number>();
  readonly context;
  private readonly autoscaler: JobAutoscaler;

  constructor() {
    vi.useFakeTimers({ toFake: ["performance"] });
    vi.spyOn(this.slurm, "cancelJobs");
    this.slurm.defaultBehavior = async (job) => Object.assign(job, { state: "PENDING", reason: "Priority" });
    const fileQueue = {
      directory: "/queue",
      heartbeatDirectory: "/queue/heartbeats",
      getLogPath: (jobId) => `/queue/${jobId}.log`,
      enqueueItem: (queue, { durationSeconds }) => {
        const itemId = `0-${this.durationsById.size}-${queue}`;
        this.durationsById.set(itemId, durationSeconds);
        return this.pendingIds[this.pendingIds.push(itemId) - 1];
      },
      listPendingItems: () => this.pendingIds,
      listClaims: (directory) =>
        directory === "results"
          ? [...this.results.keys()]
          : [...this.workers.values()].flatMap(({ claim }) => claim ?? []),
      readResult: (claim) => this.results.get(claim),
      removeFile: (_, claim) => this.results.delete(claim),
    };
    const settings = parseSlurmSettings({});
    const session = { fileQueue, jobPrefix: "test-", isResumed: false };
    const jobRegistry = new JobRegistry(this.slurm, session.jobPrefix, settings, false);
    this.context = {
      slurm: this.slurm,
      settings,
      session,
      jobRegistry,
      queueRegistry: new QueueRegistry(settings, session, { slurmJobPath: "job.js" }, "", ""),
      tracker: new WorkItemTracker(fileQueue, settings.fileTimeoutMs),
      exitStates: new ExitStateResolver(this.slurm, jobRegistry, fileQueue, "", undefined),
      logNotice: () => undefined,
    };
    this.autoscaler = new JobAutoscaler(this.context);
  }

  dispatchTasks(count: number, durationSeconds: number, step = "a"): this {
    const { queueRegistry, tracker, settings } = this.context;
    const queue = queueRegistry.registerQueue(toJobResources({ cpus: 1, memoryBytes: 0 }, settings));
    for (let index = 0; index < count; index++)
      void tracker
        .dispatchItem(queue, { batch: { step, tasks: [{}] }, durationSeconds })
        .then(({ kind }) => this.outcomes.push({ seconds: this.seconds, kind }));
    return this;
  }

  async advance(seconds: number): Promise<void> {
    for (const endSeconds = this.seconds + seconds; this.seconds < endSeconds; this.seconds++) {
      const jobs = this.slurm.listLiveJobs();
      const freeSlotCount = Math.max(0, this.slotCount - jobs.filter((job) => this.workers.has(job)).length);
      for (const job of jobs.filter((job) => !this.workers.has(job)).slice(0, freeSlotCount))
        this.workers.set(Object.assign(job, { state: "RUNNING" }), { finishSeconds: this.seconds });
      for (const job of jobs) this.stepWorker(job);
      this.context.jobRegistry.recordHeartbeats(this.heartbeats);
      this.context.tracker.pollQueue(this.context.jobRegistry);
      await this.autoscaler.reconcileJobs(() => new Set());
      vi.advanceTimersByTime(1000);
    }
  }

  countJobs(state: string): number {
    return this.slurm.jobs.filter((job) => job.state === state).length;
  }

  private stepWorker(job: MockSlurmJob): void {
    const worker = this.workers.get(job);
    if (!worker || worker.isSilent) return;
    this.heartbeats.set(job.id, String(Math.floor(this.seconds / 5)));
    if (this.seconds < worker.finishSeconds) return;
    if (worker.claim)
      this.results.set(worker.claim, {
        outcome: { kind: "done", seconds: this.durationsById.get(worker.claim.itemId) },
      });
    const itemId = this.pendingIds.shift();
    worker.claim = itemId && { itemId, jobId: job.id, sequenceNumber: 0 };
    if (itemId) worker.finishSeconds = this.seconds + this.durationsById.get(itemId);
    else if (this.seconds - worker.finishSeconds >= 30) {
      this.heartbeats.set(job.id, "exit");
      job.state = "COMPLETED";
    }
  }
}

/** Returns a simulation at 10 s, in which one job is running an hour-long task. */
async function startLongTask() {
  const simulation = Object.assign(new Simulation().dispatchTasks(1, 3600), { slotCount: 100 });
  await simulation.advance(10);
  const [[job, worker]] = simulation.workers;
  return { simulation, job, worker };
}

describe("scaling", () => {
  test("60 untimed tasks take four jobs and one squeue call a minute, however long the jobs are pending", async () => {
    const simulation = new Simulation().dispatchTasks(60, 0.01);
    await simulation.advance(601);
    expect([simulation.slurm.jobs.length, simulation.slurm.listCallCount]).toEqual([4, 10]);
    simulation.slotCount = 100;
    await simulation.advance(20);
    expect([simulation.outcomes.length, simulation.slurm.jobs.length]).toEqual([60, 4]);
  });

  test("long tasks reach the job limit in five submissions and a minute, before any has finished", async () => {
    const simulation = Object.assign(new Simulation().dispatchTasks(60, 3600), { slotCount: 100 });
    await simulation.advance(63);
    expect([simulation.countJobs("RUNNING"), simulation.slurm.submissions.length]).toEqual([50, 5]);
  });

  test("timed tasks take one job per minute of work, and pending jobs count toward that", async () => {
    const simulation = Object.assign(new Simulation().dispatchTasks(1, 6), { slotCount: 1 });
    await simulation.advance(59);
    await simulation.dispatchTasks(100, 6).advance(130);
    expect(simulation.slurm.getSubmittedValues("array")).toEqual(["0-0", "0-9"]);
  });

  test("tasks that become ready just after the first submission get their jobs within seconds", async () => {
    const simulation = new Simulation().dispatchTasks(1, 1);
    await simulation.advance(1);
    await simulation.dispatchTasks(10, 1).advance(5);
    expect(simulation.slurm.jobs).toHaveLength(4);
  });

  test("a short task does not wait behind a long one", async () => {
    const { simulation } = await startLongTask();
    await simulation.dispatchTasks(1, 1, "b").advance(15);
    expect(simulation.outcomes).toHaveLength(1);
  });

  test("pending jobs are canceled once the running ones suffice", async () => {
    const simulation = Object.assign(new Simulation().dispatchTasks(9, 1).dispatchTasks(1, 3600, "b"), {
      slotCount: 1,
    });
    await simulation.advance(125);
    expect(["RUNNING", "PENDING", "CANCELLED"].map((state) => simulation.countJobs(state))).toEqual([1, 0, 3]);
    expect(simulation.slurm.cancelJobs).toHaveBeenCalledExactlyOnceWith(["--state=PENDING", "1_1", "1_2", "1_3"]);
  });

  test("a job that exited while idle is replaced without a poll", async () => {
    const simulation = Object.assign(new Simulation().dispatchTasks(1, 1), { slotCount: 1 });
    await simulation.advance(40);
    await simulation.dispatchTasks(1, 1).advance(4);
    expect([simulation.outcomes.length, simulation.slurm.listCallCount]).toEqual([2, 0]);
  });

  test("a submission whose reply was lost is not repeated", async () => {
    const simulation = new Simulation().dispatchTasks(1, 1);
    simulation.slurm.transientErrors.submitReply.push("Socket timed out");
    simulation.slurm.transientErrors.listJobs.push("Socket timed out", "Socket timed out");
    await simulation.advance(200);
    expect(simulation.slurm.jobs).toHaveLength(1);
  });

  test("a controller that keeps rejecting submissions gets three early calls, and then one a minute", async () => {
    const simulation = new Simulation().dispatchTasks(1, 1);
    simulation.slurm.transientErrors.submitJob.push(...Array(100).fill("System submissions disabled"));
    await simulation.advance(600);
    expect([simulation.slurm.listCallCount, 100 - simulation.slurm.transientErrors.submitJob.length]).toEqual([12, 13]);
  });
});

describe("a job that is running a task", () => {
  test.each(["EXPEDITING", "SPECIAL_EXIT", "A_FUTURE_STATE"])("does not end as %s", async (state) => {
    const { simulation, job } = await startLongTask();
    job.state = state;
    await simulation.advance(55);
    expect(await simulation.context.exitStates.resolveExitState(job.id)).not.toBe(state);
  });

  test.each([
    ["in an unknown state", "A_FUTURE_STATE", false],
    ["while suspended", "SUSPENDED", true],
  ])("keeps the task %s", async (_, state, isSilent) => {
    const { simulation, job, worker } = await startLongTask();
    [job.state, worker.isSilent] = [state, isSilent];
    await simulation.advance(400);
    expect([simulation.outcomes, job.state]).toEqual([[], state]);
  });

  test("keeps the task for as long as squeue fails", async () => {
    const { simulation } = await startLongTask();
    simulation.slurm.transientErrors.listJobs.push(...Array(100).fill("Unable to contact slurm controller"));
    await simulation.advance(3600);
    expect(simulation.outcomes).toMatchObject([{ kind: "reported" }]);
  });

  test.each([
    ["file_wait after its last heartbeat, if Slurm reports its end", "NODE_FAIL", 71, "NODE_FAIL"],
    ["two minutes after its last heartbeat, if Slurm has not noticed", "RUNNING", 128, "UNRESPONSIVE"],
  ])("loses the task %s", async (_, state, seconds, exitState) => {
    const { simulation, job, worker } = await startLongTask();
    [job.state, worker.isSilent] = [state, true];
    await simulation.advance(130);
    expect(simulation.outcomes).toEqual([{ seconds, kind: "lost" }]);
    expect(await simulation.context.exitStates.resolveExitState(job.id)).toBe(exitState);
    expect(simulation.slurm.listLiveJobs()).toEqual([]);
  });

  test("loses the task within seconds if it reports its termination", async () => {
    const { simulation, job, worker } = await startLongTask();
    simulation.results.set(worker.claim, {});
    job.state = "PREEMPTED";
    await simulation.advance(10);
    expect(simulation.outcomes).toMatchObject([{ kind: "lost" }]);
  });
});
