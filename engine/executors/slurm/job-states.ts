/** The state of a job that squeue does not list, or whose exit state cannot be determined. */
export const UNKNOWN_STATE = "UNKNOWN";

/**
 * - `queued`: the job waits to start, or to start again.
 * - `running`: the job's worker may be running.
 * - `suspended`: the job's processes are stopped, and will continue.
 * - `ending`: the worker has stopped, and the exit state is not known.
 * - `ended`: the state is the exit state.
 */
export type JobPhase = "queued" | "running" | "suspended" | "ending" | "ended";

const STATES_BY_PHASE = {
  queued: "PENDING REQUEUED REQUEUE_FED REQUEUE_HOLD RESV_DEL_HOLD SPECIAL_EXIT EXPEDITING",
  suspended: "SUSPENDED STOPPED",
  ending: `COMPLETING STAGE_OUT ${UNKNOWN_STATE}`,
  // These are all of Slurm's base states that follow SUSPENDED. The states of the other phases are mostly flags.
  ended: "COMPLETED CANCELLED FAILED TIMEOUT NODE_FAIL PREEMPTED BOOT_FAIL DEADLINE OUT_OF_MEMORY",
};
const PHASES_BY_STATE = new Map(
  Object.entries(STATES_BY_PHASE).flatMap(([phase, states]) =>
    states.split(" ").map((state) => [state, phase as JobPhase]),
  ),
);

/** Returns the phase of a squeue or sacct state. Any other state, such as one of a future release, is `running`. */
export const getJobPhase = (state: string): JobPhase => PHASES_BY_STATE.get(state) ?? "running";
