import type { Task } from "../plan/task.ts";

/** An executed task, at the end of the longest chain of executed tasks on which it depends. */
interface PathNode {
  readonly recordIndex: number;
  /** The total duration of the chain, including this task. */
  readonly seconds: number;
  readonly previous?: PathNode;
}

const selectLongerPath = (first?: PathNode, second?: PathNode) =>
  (second?.seconds ?? -1) > (first?.seconds ?? -1) ? second : first;

/** Finds a run's critical path: the chain of dependent tasks with the greatest total duration. */
export class CriticalPathFinder {
  private readonly nodesByTaskIndex: (PathNode | undefined)[] = [];
  private lastNode?: PathNode;

  /** Adds a task that has ended, after its dependencies. `execution` is undefined for a cache hit. */
  addTask(task: Task, execution?: { recordIndex: number; seconds: number }): void {
    let previous: PathNode | undefined;
    for (const { index } of task.dependencies) previous = selectLongerPath(previous, this.nodesByTaskIndex[index]);
    const node = execution
      ? { recordIndex: execution.recordIndex, seconds: (previous?.seconds ?? 0) + execution.seconds, previous }
      : previous;
    this.nodesByTaskIndex[task.index] = node;
    this.lastNode = selectLongerPath(node, this.lastNode);
  }

  /** Returns the `recordIndex` of each task on the critical path, in execution order. */
  listRecordIndices(): number[] {
    const indices = [];
    for (let node = this.lastNode; node; node = node.previous) indices.push(node.recordIndex);
    return indices.reverse();
  }
}
