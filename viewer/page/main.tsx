import { render } from "preact";
import { formatCount, formatPercent } from "../../engine/common/format.ts";
import { ClaimsPanel } from "./panels/claims-panel.tsx";
import { createSetter, Notice } from "./panels/controls.tsx";
import { GatePanel } from "./panels/gate-panel.tsx";
import { LookPanel } from "./panels/look-panel.tsx";
import { getProgress, RerunPanel } from "./panels/rerun-panel.tsx";
import { Sidebar } from "./panels/sidebar.tsx";
import { TeachPanel } from "./panels/teach-panel.tsx";
import { bindShortcuts } from "./shortcuts.ts";
import {
  isSaving,
  modifiedFiles,
  redoEdit,
  redoSteps,
  savedPaths,
  saveEdits,
  undoEdit,
  undoSteps,
} from "./state/edits.ts";
import { isRerunPanelOpen, rerunStatus, resumeRerun } from "./state/rerun.ts";
import { actionError, activeTab, loadRun, run, runAction, TABS } from "./state/run.ts";
import { TissueView } from "./tissue/tissue-view.tsx";

const PANELS = { Look: LookPanel, Claims: ClaimsPanel, Gate: GatePanel, Teach: TeachPanel };

function describeEdits(): string {
  if (modifiedFiles.value.length > 0) return `Unsaved changes in ${formatCount(modifiedFiles.value.length, "file")}`;
  return savedPaths.value.length > 0 ? "Saved. Rerun to update the results." : "";
}

function Toolbar() {
  const status = rerunStatus.value;
  return (
    <header class="toolbar">
      <h1>segflow</h1>
      <span class="name">
        {run.value?.pipeline} <span class="hint">{run.value?.resultsPath}</span>
      </span>
      <output class={modifiedFiles.value.length > 0 ? "unsaved" : "hint"}>{describeEdits()}</output>
      <button type="button" disabled={undoSteps.value.length === 0} onClick={undoEdit}>
        Undo
      </button>
      <button type="button" disabled={redoSteps.value.length === 0} onClick={redoEdit}>
        Redo
      </button>
      <button type="button" disabled={modifiedFiles.value.length === 0 || isSaving.value} onClick={() => saveEdits()}>
        Save
      </button>
      <button type="button" class="primary" onClick={() => createSetter(isRerunPanelOpen)(!isRerunPanelOpen.value)}>
        {status?.state === "running" ? `Running ${formatPercent(getProgress(status))}` : "Rerun…"}
      </button>
    </header>
  );
}

function ToolPanel() {
  const Panel = PANELS[activeTab.value];
  return (
    <aside class="tools">
      <div role="tablist">
        {TABS.map((tab) => (
          <button
            key={tab}
            type="button"
            role="tab"
            aria-selected={tab === activeTab.value}
            onClick={() => createSetter(activeTab)(tab)}
          >
            {tab}
          </button>
        ))}
      </div>
      <div role="tabpanel">
        <Panel />
      </div>
    </aside>
  );
}

function App() {
  if (!run.value)
    return (
      <div class="placeholder">
        {actionError.value ? <Notice kind="error" text={actionError.value} /> : "Loading the run…"}
      </div>
    );
  return (
    <>
      <Toolbar />
      <Sidebar />
      <TissueView />
      <ToolPanel />
      <RerunPanel />
    </>
  );
}

render(<App />, document.body);
bindShortcuts();
void runAction(() => loadRun().then(resumeRerun));
