import { computed, effect, signal } from "@preact/signals";
import { getPathToRoot } from "../../../modules/data/gates.ts";
import { COLUMN_NAMES } from "../../shared/column-names.ts";
import { type Gate, hasPopulationSettings, listGates, resolveThreshold, setThreshold } from "../gate-thresholds.ts";
import { showMarkers } from "./channels.ts";
import { thresholdsFile } from "./edits.ts";
import { createResource } from "./resource.ts";
import { activeTab, type CellSet, cells, gating, loadCellSet, run, sample, segmentation } from "./run.ts";

/** A gate's cells. `x` is NaN for a cell outside the gate's population. */
export interface GateValues {
  readonly x: Float64Array;
  readonly y?: Float64Array;
}

/** A rectangle in the two-marker plot, in intensity units. */
export type Brush = readonly [minX: number, maxX: number, minY: number, maxY: number];

export const chosenGate = signal<Gate | undefined>(undefined);
export const chosenScope = signal<"all" | "sample">("all");
export const secondMarker = signal("");
export const brush = signal<Brush | undefined>(undefined);

export const gates = computed(() => listGates(gating.value.data?.nodes ?? []));
export const gate = computed(() => {
  const { marker, parent } = chosenGate.value ?? {};
  return gates.value.find((entry) => entry.marker === marker && entry.parent === parent) ?? gates.value.at(0);
});
const settings = computed(() => thresholdsFile.contents.value ?? gating.value.data?.settings ?? []);
export const sampleSettings = computed(() =>
  settings.value.filter((entry) => entry.marker === gate.value?.marker && entry.sample !== undefined),
);
export const canSetPerSample = computed(
  () => (run.value?.samples.length ?? 0) > 1 && !hasPopulationSettings(settings.value, gate.value?.marker ?? ""),
);
/** The sample to which a drag applies, or undefined if it applies to all samples. */
export const scopeSample = computed(() =>
  chosenScope.value === "sample" && canSetPerSample.value ? sample.value : undefined,
);

export function getThreshold(selectedGate: Gate | undefined, sampleName: string | undefined) {
  return (
    selectedGate && gating.value.data && resolveThreshold(gating.value.data, settings.value, selectedGate, sampleName)
  );
}

/** The gate of the second marker in the population nearest to the current gate's, if the tree uses that marker. */
export const secondGate = computed(() => {
  const candidates = gates.value.filter(({ marker }) => marker === secondMarker.value);
  return candidates.findLast(({ parent }) => parent === gate.value?.parent) ?? candidates.at(0);
});

/** The reason why the current gate cannot be edited, if there is one. */
export const readOnlyReason = computed(() => {
  const isManual = gating.value.data?.manualSettings.some(({ marker }) => marker === gate.value?.marker);
  return isManual
    ? "This run's manual gates set this marker, and override the gates file. Edit it there."
    : thresholdsFile.stored.value?.error;
});

/** Sets the current gate's threshold in the current scope, or removes the setting if `value` is undefined. */
export function editThreshold(value: number | undefined, gesture?: object): void {
  const [nodes, contents] = [gating.value.data?.nodes, thresholdsFile.contents.value];
  if (nodes && contents && gate.value && !readOnlyReason.value)
    thresholdsFile.edit(setThreshold(contents, nodes, gate.value, scopeSample.value, value), gesture);
}

function loadGateValues(cellSet: CellSet | undefined): Promise<GateValues> | undefined {
  const [nodes, current] = [gating.value.data?.nodes, gate.value];
  if (activeTab.value !== "Gate" || !cellSet || !nodes || !current) return undefined;
  const columns = Promise.all([current.marker, secondMarker.value, COLUMN_NAMES.type].map(cellSet.loadColumn));
  return columns.then(([x, y, types]) => {
    if (!x) throw new Error(`The cells have no values of "${current.marker}".`);
    const isInPopulation = (name: string) =>
      name !== "" &&
      (current.parent === 0 ||
        nodes.some((node, index) => node.name === name && getPathToRoot(nodes, index).includes(current.parent)));
    const isIncluded = types?.levels?.map(isInPopulation);
    return {
      x: x.values.map((value, row) => (!types || isIncluded?.[types.values[row]] ? value : Number.NaN)),
      y: y?.values,
    };
  });
}

const isCohortShown = computed(
  () => activeTab.value === "Gate" && scopeSample.value === undefined && (run.value?.samples.length ?? 0) > 1,
);
const cohortCells = createResource(() => isCohortShown.value && loadCellSet({ segmentation: segmentation.value }));
export const sampleGateValues = createResource(() => loadGateValues(cells.value.data));
const cohortGateValues = createResource(() => loadGateValues(cohortCells.value.data));

/** The values in the plots: those of all samples, or of the current sample. */
export const plottedValues = computed(() => {
  if (!isCohortShown.value) return sampleGateValues.value;
  return cohortCells.value.data ? cohortGateValues.value : { ...cohortCells.value, data: undefined };
});

const gateMarker = computed(() =>
  activeTab.value === "Gate" ? (gate.value?.marker ?? chosenGate.value?.marker) : undefined,
);
effect(() => {
  const markers = [gateMarker.value, secondMarker.value];
  if (!markers[0]) return;
  brush.value = undefined;
  showMarkers([...new Set(markers)].filter((marker): marker is string => Boolean(marker)));
});
