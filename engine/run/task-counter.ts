import { groupTasksByStep } from "../plan/summary.ts";
import type { Plan, Task } from "../plan/task.ts";
import type { TaskCompletion } from "./events.ts";

export interface StepTaskCounts {
  total: number;
  ran: number;
  cached: number;
  failed: number;
  /** The total execution time in seconds of the tasks that ran, excluding the time to load their inputs. */
  seconds: number;
}

/** Counts each step's tasks by their latest completion state. */
export class TaskCounter {
  /** The counts by step name, in pipeline order. */
  readonly steps: ReadonlyMap<string, StepTaskCounts>;
  private readonly states = new Map<Task, TaskCompletion["state"]>();

  constructor(plan: Plan) {
    const groups = groupTasksByStep(plan.tasks);
    const createCounts = (name: string) => ({
      total: groups.get(name)?.length ?? 0,
      ran: 0,
      cached: 0,
      failed: 0,
      seconds: 0,
    });
    this.steps = new Map(plan.summary.graph.map(({ name }) => [name, createCounts(name)]));
  }

  add(task: Task, completion: TaskCompletion): void {
    const counts = this.steps.get(task.step ?? "");
    const previousState = this.states.get(task);
    if (!counts || (previousState && completion.state === "cached")) return;
    if (previousState) counts[previousState]--;
    counts[completion.state]++;
    if (completion.state === "ran") counts.seconds += completion.seconds;
    this.states.set(task, completion.state);
  }

  getTotal(field: keyof StepTaskCounts): number {
    return [...this.steps.values()].reduce((sum, counts) => sum + counts[field], 0);
  }
}
