import { formatCount, formatInteger } from "../../../engine/common/format.ts";
import type { RerunStatus } from "../../server/rerun.ts";
import { modifiedFiles, savedPaths } from "../state/edits.ts";
import { cancelRerun, commandLine, isRerunPanelOpen, rerunStatus, saveAndRerun } from "../state/rerun.ts";
import { run, runAction } from "../state/run.ts";
import { createSetter, Notice } from "./controls.tsx";

const MAX_LISTED_STEPS = 5;

const sumCounts = ({ steps }: RerunStatus, field: "total" | "ran" | "cached") =>
  steps.reduce((sum, step) => sum + step[field], 0);

/** Returns the fraction of a rerun's tasks that have finished. */
export const getProgress = (status: RerunStatus) =>
  (sumCounts(status, "ran") + sumCounts(status, "cached")) / (sumCounts(status, "total") || 1);

function Progress({ status }: { status: RerunStatus }) {
  const counts = `${formatCount(sumCounts(status, "ran"), "task")} ran, ${formatInteger(sumCounts(status, "cached"))} cached`;
  if (status.state === "done") return <p class="success">Done: {counts}. The view shows the new results.</p>;
  if (status.state === "interrupted") return <p>Canceled: {counts}. The view shows the earlier results.</p>;
  if (status.state !== "running") {
    return (
      <>
        <p>The rerun failed. The view shows the earlier results.</p>
        {status.failures.map((failure) => (
          <Notice key={failure} kind="error" text={failure} />
        ))}
      </>
    );
  }
  const unfinishedSteps = status.steps.filter(({ total, ran, cached, failed }) => ran + cached + failed < total);
  return (
    <>
      <progress aria-label="Rerun progress" value={getProgress(status)} />
      <p>{status.steps.length === 0 ? "Planning…" : `${counts}, of ${formatInteger(sumCounts(status, "total"))}`}</p>
      <dl class="fields">
        {unfinishedSteps.slice(0, MAX_LISTED_STEPS).map(({ name, total, ran, cached }) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>
              {ran + cached} of {total}
            </dd>
          </div>
        ))}
      </dl>
    </>
  );
}

export function RerunPanel() {
  if (!isRerunPanelOpen.value) return null;
  const [status, command] = [rerunStatus.value, commandLine.value.data];
  const hasEdits = modifiedFiles.value.length > 0;
  return (
    <article class="card rerun" aria-label="Rerun">
      <header>
        <h2>Rerun</h2>
        <button type="button" class="plain" aria-label="Close" onClick={() => createSetter(isRerunPanelOpen)(false)}>
          ×
        </button>
      </header>
      {savedPaths.value.length > 0 && <p>Saved: {savedPaths.value.join(", ")}</p>}
      {hasEdits && <p>Not saved yet: {modifiedFiles.value.map(({ path }) => path).join(", ")}</p>}
      {status && <Progress status={status} />}
      <h3>The same from the command line</h3>
      <p class="hint">
        In <code>{run.value?.workingDirectory}</code>
        {hasEdits && ", before saving adds the options for new files"}:
      </p>
      <pre>{command ?? commandLine.value.error ?? "…"}</pre>
      <div class="inline">
        {status?.state === "running" ? (
          <button type="button" onClick={cancelRerun}>
            Cancel
          </button>
        ) : (
          <button type="button" class="primary" onClick={saveAndRerun}>
            {hasEdits ? "Save and run" : "Run"}
          </button>
        )}
        <button
          type="button"
          disabled={!command}
          onClick={() => runAction(() => navigator.clipboard.writeText(command ?? ""))}
        >
          Copy command
        </button>
      </div>
    </article>
  );
}
