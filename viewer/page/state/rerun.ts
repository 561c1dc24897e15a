import { signal } from "@preact/signals";
import type { RerunStatus } from "../../server/rerun.ts";
import { savedPaths, saveEdits } from "./edits.ts";
import { createResource } from "./resource.ts";
import { callRunApi, loadRun, run, runAction } from "./run.ts";

const POLL_INTERVAL_MS = 300;

export const isRerunPanelOpen = signal(false);
export const rerunStatus = signal<RerunStatus | undefined>(undefined);

/** The command that a rerun is equivalent to. A save may add an option to it. */
export const commandLine = createResource(
  () => run.value && savedPaths.value && isRerunPanelOpen.value && callRunApi("getCommandLine", {}),
);

/** Polls a rerun in progress until it ends, and then shows its results. */
async function followRerun(): Promise<void> {
  const pathsAtStart = savedPaths.value;
  try {
    while (rerunStatus.value?.state === "running") {
      await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
      const status = await callRunApi("getRerunStatus", {});
      if (status?.state === "done") {
        await loadRun();
        // A file that was saved during the rerun still needs another.
        if (savedPaths.value === pathsAtStart) savedPaths.value = [];
      }
      rerunStatus.value = status;
    }
  } catch (error) {
    rerunStatus.value = { state: "failed", steps: [], failures: [(error as Error).message] };
  }
  isRerunPanelOpen.value = true;
}

export async function saveAndRerun(): Promise<void> {
  isRerunPanelOpen.value = true;
  if (rerunStatus.value?.state === "running" || !(await saveEdits())) return;
  if (!(await runAction(() => callRunApi("startRerun", {})))) return;
  rerunStatus.value = { state: "running", steps: [], failures: [] };
  await followRerun();
}

/** Resumes following a rerun that was started before the page loaded. */
export async function resumeRerun(): Promise<void> {
  const status = await callRunApi("getRerunStatus", {});
  if (status?.state !== "running") return;
  rerunStatus.value = status;
  await followRerun();
}

export const cancelRerun = () => runAction(() => callRunApi("cancelRerun", {}));
