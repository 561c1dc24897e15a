import { formatCount, formatInteger } from "../../../engine/common/format.ts";
import { getTypeColor } from "../state/coloring.ts";
import { examplesFile, regionsFile } from "../state/edits.ts";
import { cells, formatSegmentationName, image, sample, segmentation, selectSegmentation } from "../state/run.ts";
import {
  activeCrop,
  activeLabel,
  chooseLabel,
  closeCrop,
  cropFile,
  exampleLabels,
  type OUTLINE_TOOLS,
  outlineTool,
  removeRegion,
  saveAndCloseCrop,
  teachMode,
  unusedEditReasons,
} from "../state/teach.ts";
import { createSetter, Notice, Section, Segmented, Swatch, toOptions } from "./controls.tsx";

const TOOL_HINTS: Record<keyof typeof OUTLINE_TOOLS, string> = {
  Draw: "Drag around a cell. It replaces any outline that it mostly covers.",
  Merge: "Drag a line through the pieces of one cell.",
  Split: "Drag a line all the way across an outline that holds two cells.",
  Delete: "Click an outline that is not a cell, or drag across several.",
};

function SavedPath({ path }: { path?: string }) {
  return path ? (
    <p class="hint">
      Saves to <code>{path}</code>.
    </p>
  ) : null;
}

function LabelSection() {
  const { error } = examplesFile.stored.value ?? {};
  if (error) return <Notice kind="warning" text={error} />;
  if (segmentation.value !== 0) {
    return (
      <>
        <p class="hint">Labels refer to the cells of {formatSegmentationName(0)}.</p>
        <button type="button" onClick={() => selectSegmentation(0)}>
          Show those cells
        </button>
      </>
    );
  }
  const examplesByLabel = Map.groupBy(examplesFile.contents.value ?? [], ({ label }) => label);
  const addLabel = (event: SubmitEvent) => {
    event.preventDefault();
    const form = event.currentTarget as HTMLFormElement;
    const label = String(new FormData(form).get("label")).trim();
    if (label) chooseLabel(label);
    form.reset();
  };
  return (
    <>
      <p class="hint">
        Choose a type, and click clear examples of it. Click again to remove a label, or Shift-click to inspect a cell.
        A rerun learns the types from your examples.
      </p>
      <ul class="rows" aria-label="Labels">
        {exampleLabels.value.map((label) => (
          <li key={label}>
            <button type="button" aria-current={label === activeLabel.value} onClick={() => chooseLabel(label)}>
              <Swatch color={getTypeColor(label)} />
              <span class="name">{label}</span>
              <span class="number" title="Examples in all samples">
                {formatInteger(examplesByLabel.get(label)?.length ?? 0)}
              </span>
            </button>
          </li>
        ))}
      </ul>
      <form class="inline" onSubmit={addLabel}>
        <input type="text" name="label" class="name" aria-label="New type" placeholder="New type" />
        <button type="submit">Add</button>
      </form>
      <SavedPath path={examplesFile.path} />
    </>
  );
}

function OutlineSection() {
  const [file, crop] = [cropFile.value, activeCrop.value];
  if (!file && cells.value.data && !(cells.value.data.hasMask && image.value.data))
    return <Notice kind="warning" text="Correcting outlines requires an image and a mask." />;
  const warning = <Notice kind="warning" text={unusedEditReasons.value.data?.outlines} />;
  if (!file) {
    return (
      <>
        <p class="hint">
          Drag a rectangle around a typical part of the tissue, with about 100 cells. Then correct every outline in it.
          A rerun fine-tunes the segmentation on your crops, which takes a few minutes, and applies it to all samples.
        </p>
        {warning}
      </>
    );
  }
  const cropSample = file.contents.value?.sample ?? "";
  if (!crop)
    return (
      <button type="button" onClick={() => createSetter(sample)(cropSample)}>
        Return to the crop in {cropSample}
      </button>
    );

  const labels = new Set(crop.labels);
  return (
    <>
      <Segmented
        label="Outline tool"
        options={toOptions(["Draw", "Merge", "Split", "Delete"])}
        value={outlineTool.value}
        onChange={createSetter(outlineTool)}
      />
      <p class="hint">{TOOL_HINTS[outlineTool.value]} Hold Space to pan, and press H to hide the outlines.</p>
      <p>
        {formatCount(labels.size - Number(labels.has(0)), "cell")} in {crop.selection.width} by {crop.selection.height}{" "}
        pixels
      </p>
      <div class="inline">
        <button type="button" class="primary" onClick={saveAndCloseCrop}>
          Save and close
        </button>
        <button type="button" onClick={closeCrop}>
          {file.isModified.value ? "Discard" : "Close"}
        </button>
      </div>
      <SavedPath path={file.path} />
      {warning}
    </>
  );
}

function RegionSection() {
  const file = regionsFile.value;
  const unit = cells.value.data?.unit;
  const error = unit ? `Regions are in pixels, and this table's centroids are in ${unit}.` : file?.stored.value?.error;
  if (error) return <Notice kind="warning" text={error} />;
  const regions = file?.contents.value ?? [];
  return (
    <>
      <p class="hint">
        Drag around a fold, a tear or debris. A rerun leaves out the cells whose centroids are inside. Hold Space to
        pan.
      </p>
      {regions.length === 0 && <p>This sample has no excluded regions.</p>}
      <ul aria-label="Regions">
        {regions.map((region, index) => (
          <li key={region} class="inline">
            <span class="name">Region {index + 1}</span>
            <button
              type="button"
              class="plain"
              aria-label={`Remove region ${index + 1}`}
              onClick={() => removeRegion(index)}
            >
              Remove
            </button>
          </li>
        ))}
      </ul>
      <SavedPath path={file?.path} />
      <Notice kind="warning" text={unusedEditReasons.value.data?.regions} />
    </>
  );
}

export function TeachPanel() {
  const ModeSection = { "Label cells": LabelSection, "Fix outlines": OutlineSection, "Exclude regions": RegionSection }[
    teachMode.value
  ];
  return (
    <Section title="Teach">
      <Segmented
        label="Task"
        options={toOptions(["Label cells", "Fix outlines", "Exclude regions"])}
        value={teachMode.value}
        onChange={createSetter(teachMode)}
      />
      <ModeSection />
    </Section>
  );
}
