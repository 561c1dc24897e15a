import type { ContentStore } from "../../cache/content-store.ts";
import type { Digest } from "../../cache/digest.ts";
import { InputLoader } from "../executors/worker/stored-values.ts";
import { isInputFileReadTask, listTaskSources, type Plan, type Task } from "../plan/task.ts";
import type { InputNotes } from "../records/run-record.ts";
import type { ExecutionPass } from "./execution-pass.ts";

/**
 * Waits for every input file to be read, and returns the notes of the reads, with one entry for all files whose notes
 * are equal. A read whose stored notes are missing or corrupt is repeated.
 */
export async function collectInputNotes(plan: Plan, pass: ExecutionPass, store: ContentStore): Promise<InputNotes[]> {
  const tasksByDigest = new Map<Digest, Task[]>();
  for (const task of plan.tasks.filter(isInputFileReadTask)) {
    const digest = (await pass.waitForOutputs(task))?.notes;
    if (digest) tasksByDigest.getOrInsert(digest, []).push(task);
  }
  const entries = await Promise.all(
    Array.from(tasksByDigest, async ([digest, tasks]) => {
      await store.removeIfCorrupt(digest);
      if (!(await pass.materializeOutput({ kind: "taskOutput", task: tasks[0], port: "notes" }))) return [];
      const notes = await new InputLoader(store).load(
        { kind: "one", source: { kind: "stored", digest } },
        { name: "notes", summary: "" },
      );
      // The paths come from the sources, because `task.files` omits the suffix that selects a part of a file.
      const paths = tasks.flatMap(listTaskSources).flatMap((source) => (source.kind === "file" ? source.path : []));
      return { paths: [...new Set(paths)], notes: notes as string[] };
    }),
  );
  return entries.flat();
}
