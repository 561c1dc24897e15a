/** One job is requested for each this many seconds of waiting work. */
const WORK_SECONDS_PER_JOB = 60;
/** The maximum number of jobs that are requested for the waiting items whose steps have not been timed. */
const MAX_SAMPLING_JOBS = 4;
/** The time in seconds that running jobs get to time a new step, before its items count as demand. */
const SAMPLING_DELAY_SECONDS = 10;
/** The weight of the latest measurement in a step's exponential moving average. */
const SMOOTHING_FACTOR = 0.25;

/** A dispatched work item. */
export interface WorkLoad {
  readonly step?: string;
  readonly taskCount: number;
  /** The job that runs the item, or undefined if the item is waiting. */
  readonly jobId?: string;
  /** The time for which the item has been running, or else waiting. */
  readonly elapsedSeconds: number;
}

/** Estimates how many jobs a queue needs, from the task durations that the run has measured. */
export class DemandEstimator {
  private readonly taskSecondsByStep = new Map<string | undefined, number>();

  recordDuration(step: string | undefined, taskSeconds: number): void {
    const average = this.taskSecondsByStep.get(step) ?? taskSeconds;
    this.taskSecondsByStep.set(step, average + SMOOTHING_FACTOR * (taskSeconds - average));
  }

  /**
   * Returns the number of jobs that a queue needs besides its running ones, to finish or at least start each waiting
   * item within `WORK_SECONDS_PER_JOB`. The time that an item has waited never increases its estimated duration.
   * @param items The queue's waiting and running work items.
   * @param idleJobCount The number of the queue's running jobs that have no work item.
   */
  estimateExtraJobCount(items: readonly WorkLoad[], idleJobCount: number): number {
    const runningItems = items.filter(({ jobId }) => jobId !== undefined);
    const waitingItems = items.filter(({ jobId }) => jobId === undefined);
    if (waitingItems.length === 0) return 0;
    const supply = runningItems.reduce((sum, item) => sum + this.estimateFreeFraction(item), idleJobCount);
    let demand = 0;
    let untimedCount = 0;
    for (const [step, stepItems] of Map.groupBy(waitingItems, (item) => item.step)) {
      const taskSeconds = this.estimateTaskSeconds(step, runningItems);
      for (const { taskCount, elapsedSeconds } of stepItems) {
        demand += Math.min(1, (taskCount * taskSeconds) / WORK_SECONDS_PER_JOB);
        if (!this.taskSecondsByStep.has(step) && (supply === 0 || elapsedSeconds > SAMPLING_DELAY_SECONDS))
          untimedCount++;
      }
    }
    // The demand is positive even if the waiting items take no measurable time.
    return Math.max(0, Math.ceil(Math.max(demand, Math.min(untimedCount, MAX_SAMPLING_JOBS), 1e-3) - supply));
  }

  /** Returns the estimated duration of one task of `step`. The times of its `runningItems` are lower bounds. */
  private estimateTaskSeconds(step: string | undefined, runningItems: readonly WorkLoad[]): number {
    const lowerBounds = runningItems
      .flatMap((item) => (item.step === step ? [item.elapsedSeconds / item.taskCount] : []))
      .sort((a, b) => a - b);
    const average = this.taskSecondsByStep.get(step);
    if (average === undefined) return lowerBounds.at(-1) ?? 0;
    // The median ignores a few tasks that are much slower than the rest of their step.
    return Math.max(average, lowerBounds[(lowerBounds.length - 1) >> 1] ?? 0);
  }

  /** Returns the fraction of the next `WORK_SECONDS_PER_JOB` in which the job that runs `item` will be free. */
  private estimateFreeFraction({ step, taskCount, elapsedSeconds }: WorkLoad): number {
    // An overdue item is assumed to need as much time again as it is overdue.
    const remainingSeconds = Math.abs(taskCount * (this.taskSecondsByStep.get(step) ?? 0) - elapsedSeconds);
    return Math.max(0, 1 - remainingSeconds / WORK_SECONDS_PER_JOB);
  }
}
