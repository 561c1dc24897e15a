import { expect, test } from "vitest";
import type { Task } from "../../../engine/plan/task.ts";
import { CriticalPathFinder } from "../../../engine/run/critical-path.ts";

test("the critical path is the longest chain by duration, and passes through cache hits", () => {
  // Each entry has a task's dependencies and its seconds, which are undefined for a cache hit.
  const graph: [number[], number?][] = [[[], 2], [[0], 1], [[1], 1], [[0], 3], [[3]], [[2, 4], 1], [[], 5.5]];
  const finder = new CriticalPathFinder();
  expect(finder.listRecordIndices()).toEqual([]);
  for (const [index, [dependencies, seconds]] of graph.entries()) {
    const task = { index, dependencies: dependencies.map((index) => ({ index })) } as unknown as Task;
    finder.addTask(task, seconds === undefined ? undefined : { recordIndex: 10 * index, seconds });
  }
  expect(finder.listRecordIndices()).toEqual([0, 30, 50]);
});
