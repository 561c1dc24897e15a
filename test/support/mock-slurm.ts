import { appendFileSync } from "node:fs";
import { type SlurmClient, SlurmError, type SqueueJob } from "../../engine/executors/slurm/client.ts";
import { FileQueue, getQueueName, type WorkClaim } from "../../engine/executors/slurm/file-queue.ts";
import { getJobPhase } from "../../engine/executors/slurm/job-states.ts";
import { runWorkerJob, type WorkerJobConfig } from "../../engine/executors/slurm/node/worker-job.ts";
import { waitUntil } from "../../engine/executors/slurm/polling.ts";

/** A job of `MockSlurmClient`, which runs in the test process. */
export class MockSlurmJob implements SqueueJob {
  state = "RUNNING";
  reason = "None";
  partition = "main";
  isListed = true;
  readonly abortController = new AbortController();
  readonly fileQueue: FileQueue;
  readonly id: string;
  readonly name: string;
  readonly config: WorkerJobConfig;

  constructor(id: string, name: string, config: WorkerJobConfig) {
    this.id = id;
    this.name = name;
    this.config = config;
    this.fileQueue = new FileQueue(config.directory);
  }

  /** Runs the real worker loop, and sets `state` from its outcome. */
  async runWorker(): Promise<void> {
    const state = await runWorkerJob(this.config, this.id, this.abortController.signal).then(
      () => "COMPLETED",
      (error) => {
        if (!this.abortController.signal.aborted) this.appendLog(error.message);
        return "FAILED";
      },
    );
    if (this.state === "RUNNING") this.state = state;
  }

  /** Claims a work item without running it. `sequenceNumber` is the simulated number of earlier claims by this job. */
  async claimItem(sequenceNumber = 0): Promise<WorkClaim> {
    const findPendingItem = () =>
      this.fileQueue.listPendingItems().find((itemId) => getQueueName(itemId) === this.config.queue);
    const claim = { itemId: (await waitUntil(findPendingItem, 10_000)) as string, jobId: this.id, sequenceNumber };
    this.fileQueue.claimItem(claim);
    return claim;
  }

  appendLog(text: string): void {
    appendFileSync(this.fileQueue.getLogPath(this.id), `${text}\n`);
  }
}

export type JobBehavior = (job: MockSlurmJob) => Promise<unknown>;

/** Returns the behavior of a job that claims a work item and then ends in `state`. */
export const createExitBehavior =
  (state: string, sequenceNumber = 0): JobBehavior =>
  async (job) => {
    await job.claimItem(sequenceNumber);
    job.state = state;
  };

/** A mock Slurm client, which simulates the job states and errors that a healthy one-node cluster cannot produce. */
export class MockSlurmClient implements SlurmClient {
  readonly jobs: MockSlurmJob[] = [];
  readonly submissions: (readonly string[])[] = [];
  readonly accountingStates = new Map<string, string>();
  /** The messages of the transient errors that the next calls throw. `submitReply` follows an accepted submission. */
  readonly transientErrors = { submitJob: [] as string[], submitReply: [] as string[], listJobs: [] as string[] };
  maxArraySize = 1001;
  maxMegabytes = Number.POSITIVE_INFINITY;
  peakLiveJobCount = 0;
  listCallCount = 0;
  defaultBehavior: JobBehavior = (job) => job.runWorker();
  private readonly behaviors: JobBehavior[];

  /**
   * Each submitted job runs the next element of `behaviors`. When no element remains, jobs run `defaultBehavior`.
   */
  constructor(behaviors: JobBehavior[] = []) {
    this.behaviors = behaviors;
  }

  /** Returns the value of the sbatch option `name` in each submission. */
  getSubmittedValues(name: string): (string | undefined)[] {
    return this.submissions.map((options) => getOptionValue(options, name));
  }

  async testJob(): Promise<void> {}

  async submitJob(options: readonly string[], script: string): Promise<string> {
    throwNextError(this.transientErrors.submitJob);
    if (Number.parseInt(getOptionValue(options, "mem") ?? "", 10) > this.maxMegabytes)
      throw new SlurmError("Memory specification can not be satisfied", false);
    const jobId = String(this.submissions.push(options));
    const lastIndex = getOptionValue(options, "array")?.split("-")[1];
    const ids = lastIndex ? Array.from({ length: Number(lastIndex) + 1 }, (_, index) => `${jobId}_${index}`) : [jobId];
    const config = JSON.parse(/'(\{.*\})'$/m.exec(script)?.[1] ?? "");
    for (const id of ids) {
      const job = new MockSlurmJob(id, getOptionValue(options, "job-name") ?? "", config);
      this.jobs.push(job);
      void (this.behaviors.shift() ?? this.defaultBehavior)(job);
    }
    this.peakLiveJobCount = Math.max(this.peakLiveJobCount, this.listLiveJobs().length);
    throwNextError(this.transientErrors.submitReply);
    return jobId;
  }

  async listJobs(): Promise<SqueueJob[]> {
    this.listCallCount++;
    throwNextError(this.transientErrors.listJobs);
    const listed = this.jobs.filter((job) => job.isListed);
    return listed.map(({ id, name, state, partition, reason }) => ({ id, name, state, partition, reason }));
  }

  async cancelJobs(selection: readonly string[]): Promise<void> {
    for (const job of this.listLiveJobs()) {
      if (!selection.includes(job.id) && !selection.includes(`--name=${job.name}`)) continue;
      if (selection.includes("--state=PENDING") && job.state !== "PENDING") continue;
      job.state = "CANCELLED";
      job.abortController.abort();
    }
  }

  async getMaxArraySize(): Promise<number> {
    return this.maxArraySize;
  }

  async getAccountingState(jobId: string): Promise<string | undefined> {
    return this.accountingStates.get(jobId);
  }

  listLiveJobs(): MockSlurmJob[] {
    return this.jobs.filter(({ state, isListed }) => isListed && getJobPhase(state) !== "ended");
  }
}

function getOptionValue(options: readonly string[], name: string): string | undefined {
  return options.findLast((option) => option.startsWith(`--${name}=`))?.slice(name.length + 3);
}

function throwNextError(messages: string[]): void {
  const message = messages.shift();
  if (message) throw new SlurmError(message, true);
}
