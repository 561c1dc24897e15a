import { computed } from "@preact/signals";
import { formatCount, formatPercent } from "../../../engine/common/format.ts";
import type { GatingResult } from "../../server/gating.ts";
import { createIntensityScale } from "../distribution.ts";
import { formatValue, roundValue } from "../format.ts";
import { type Gate, resolveThreshold } from "../gate-thresholds.ts";
import { thresholdsFile } from "../state/edits.ts";
import {
  canSetPerSample,
  chosenGate,
  chosenScope,
  editThreshold,
  gate,
  gates,
  getThreshold,
  plottedValues,
  readOnlyReason,
  sampleGateValues,
  sampleSettings,
  scopeSample,
  secondGate,
  secondMarker,
} from "../state/gate.ts";
import { cells, gating, sample } from "../state/run.ts";
import { selectedRow } from "../state/selection.ts";
import { createSetter, Notice, ResourceStatus, Section, Segmented } from "./controls.tsx";
import { Histogram, ScatterPlot } from "./gate-plots.tsx";
import { Legend } from "./legend.tsx";

const plottedScales = computed(() => {
  const { x, y } = plottedValues.value.data ?? {};
  return x && { x: createIntensityScale(x), y: y && createIntensityScale(y.filter((_, row) => !Number.isNaN(x[row]))) };
});

function computePositiveFraction(values: Float64Array, threshold: number): number {
  let [positiveCount, count] = [0, 0];
  for (let row = 0; row < values.length; row++) {
    if (!Number.isNaN(values[row])) count++;
    if (values[row] > threshold) positiveCount++;
  }
  return positiveCount / count;
}

function GateChooser({ nodes }: GatingResult) {
  return Array.from(
    Map.groupBy(gates.value, ({ parent }) => parent),
    ([parent, members]) => (
      <div class="chips" key={parent}>
        <span class="hint">{parent === 0 ? "All cells" : `In ${nodes[parent].name}`}</span>
        {members.map((entry) => (
          <button
            key={entry.marker}
            type="button"
            aria-pressed={entry === gate.value}
            onClick={() => createSetter(chosenGate)(entry)}
          >
            {entry.marker}
          </button>
        ))}
      </div>
    ),
  );
}

/** Describes where the threshold in the current scope comes from, and what else a change would affect. */
function describeThreshold(result: GatingResult, current: Gate): string {
  const source = getThreshold(current, scopeSample.value)?.source;
  const runStatus = result.gates.find(
    ({ marker, parent }) => marker === current.marker && parent === result.nodes[current.parent].name,
  )?.status;
  const ownCount = sampleSettings.value.length;
  const sampleThreshold = getThreshold(current, sample.value);
  const isAdjusted =
    source === "fitted" &&
    scopeSample.value === undefined &&
    sampleThreshold?.value !== getThreshold(current, undefined)?.value;
  return [
    source === "sample" && "Fixed for this sample.",
    source === "fixed" && "Fixed for all samples.",
    source === "fitted" &&
      (runStatus?.includes("fixed")
        ? "A rerun will fit this threshold."
        : `The run's status for this gate is “${runStatus}”. Drag to fix it.`),
    isAdjusted &&
      Number.isFinite(sampleThreshold?.value) &&
      sampleThreshold?.source === "fitted" &&
      `Adjusted for staining, it is ${formatValue(sampleThreshold.value)} here.`,
    scopeSample.value === undefined &&
      ownCount > 0 &&
      `It does not apply to the ${formatCount(ownCount, "sample")} with a threshold of their own${sampleThreshold?.source === "sample" ? ", such as this one" : ""}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function ThresholdEditor({ result, current }: { result: GatingResult; current: Gate }) {
  const { value: threshold = Number.NaN, source } = getThreshold(current, scopeSample.value) ?? {};
  const [values, scales] = [plottedValues.value.data, plottedScales.value];
  const getSelectedValue = (axis: "x" | "y") => sampleGateValues.value.data?.[axis]?.[selectedRow.value] ?? Number.NaN;
  const xAxis = values &&
    scales && {
      marker: current.marker,
      values: values.x,
      scale: scales.x,
      threshold,
      selectedValue: getSelectedValue("x"),
    };
  const yAxis = values?.y &&
    scales?.y && {
      ...{ marker: secondMarker.value, values: values.y, scale: scales.y, selectedValue: getSelectedValue("y") },
      threshold: getThreshold(secondGate.value, scopeSample.value)?.value ?? Number.NaN,
    };
  const positiveFraction = values ? computePositiveFraction(values.x, threshold) : 0;
  const markers = cells.value.data?.columns.filter(
    ({ role, name }) => (role === "marker" || role === "nuclear") && name !== current.marker,
  );
  const canReset = source === (scopeSample.value === undefined ? "fixed" : "sample") && !readOnlyReason.value;
  return (
    <>
      <Section title={`${current.marker} threshold`}>
        {canSetPerSample.value && (
          <Segmented
            label="Scope"
            options={[
              ["all", "All samples"],
              ["sample", "This sample"],
            ]}
            value={chosenScope.value}
            onChange={createSetter(chosenScope)}
          />
        )}
        <Notice kind="warning" text={readOnlyReason.value} />
        <div class="histogram-frame">
          <ResourceStatus resource={plottedValues.value} />
          {xAxis && (
            <Histogram
              axis={xAxis}
              runThreshold={resolveThreshold(result, result.settings, current, scopeSample.value).value}
            />
          )}
        </div>
        <div class="inline">
          <input
            type="number"
            step="any"
            aria-label="Threshold"
            placeholder="none"
            disabled={readOnlyReason.value !== undefined}
            value={Number.isNaN(threshold) ? "" : source === "fitted" ? roundValue(threshold) : threshold}
            onChange={({ currentTarget: { valueAsNumber } }) =>
              Number.isFinite(valueAsNumber) && editThreshold(valueAsNumber)
            }
          />
          <span class="name">
            {values && (Number.isNaN(positiveFraction) ? "No cells" : `${formatPercent(positiveFraction)} positive`)}
          </span>
          <button
            type="button"
            disabled={!canReset}
            title="Remove the fixed threshold"
            onClick={() => editThreshold(undefined)}
          >
            Reset
          </button>
        </div>
        <p class="hint">{describeThreshold(result, current)}</p>
        <label class="field">
          Plot against
          <select
            aria-label="Second marker"
            value={secondMarker.value}
            onChange={(event) => createSetter(secondMarker)(event.currentTarget.value)}
          >
            <option value="">None</option>
            {markers?.map(({ name }) => (
              <option key={name} value={name}>
                {name}
              </option>
            ))}
          </select>
        </label>
        {xAxis && yAxis && <ScatterPlot x={xAxis} y={yAxis} />}
      </Section>
      <Section title="In this sample">
        <Legend />
        {thresholdsFile.path && (
          <p class="hint">
            Thresholds are saved in <code>{thresholdsFile.path}</code>. Cell types change after a rerun.
          </p>
        )}
      </Section>
    </>
  );
}

export function GatePanel() {
  const { data: result, isLoading, error } = gating.value;
  return (
    <>
      <Section title="Gates">
        <ResourceStatus resource={gating.value} />
        {!result && !isLoading && !error && (
          <p class="hint">
            These cells were not gated. The robustness, compare-segmentations and cluster-table pipelines take a gating
            tree as <code>--param gates=FILE</code>.
          </p>
        )}
        {result && (
          <div class="gate-list">
            <GateChooser {...result} />
          </div>
        )}
      </Section>
      {result && gate.value && <ThresholdEditor result={result} current={gate.value} />}
    </>
  );
}
