import type { SlurmSettings } from "./settings.ts";

/** The number of calls that may exceed the rate of one per polling interval. */
const MAX_EARLY_CALLS = 3;

/** A token bucket that limits a Slurm command to one call per polling interval, with a burst of `MAX_EARLY_CALLS`. */
export class CallBudget {
  /** The time at which the bucket is full. Each call postpones it by one interval. */
  private fullAtMs: number;
  private lastCallMs = Number.NEGATIVE_INFINITY;
  private readonly settings: SlurmSettings;

  constructor(settings: SlurmSettings, fullAtMs: number) {
    this.settings = settings;
    this.fullAtMs = fullAtMs;
  }

  isFull(): boolean {
    return performance.now() >= this.fullAtMs;
  }

  /** Returns whether one heartbeat interval has elapsed since the last call. */
  isMinIntervalElapsed(): boolean {
    return performance.now() >= this.lastCallMs + this.settings.heartbeatIntervalMs;
  }

  allowsCall(): boolean {
    const hasToken = performance.now() >= this.fullAtMs - MAX_EARLY_CALLS * this.settings.pollIntervalMs;
    return this.isFull() || (hasToken && this.isMinIntervalElapsed());
  }

  recordCall(): void {
    const { pollIntervalMs } = this.settings;
    this.lastCallMs = performance.now();
    // A call that was made without a token leaves the bucket empty.
    const maxFullAtMs = this.lastCallMs + (MAX_EARLY_CALLS + 1) * pollIntervalMs;
    this.fullAtMs = Math.min(Math.max(this.fullAtMs, this.lastCallMs) + pollIntervalMs, maxFullAtMs);
  }
}
