import { formatInteger } from "../../../engine/common/format.ts";
import type { ColumnInfo } from "../../server/run-view.ts";
import { COLUMN_NAMES } from "../../shared/column-names.ts";
import { formatStepName } from "../format.ts";
import {
  areCellsVisible,
  cellStyle,
  chosenColumnName,
  colorColumnName,
  fillOpacity,
  hiddenCategories,
} from "../state/coloring.ts";
import {
  cells,
  comparedSegmentation,
  flipSegmentation,
  formatSegmentationName,
  gating,
  image,
  run,
  segmentation,
  selectSegmentation,
} from "../state/run.ts";
import { createSetter, Section, Segmented, toOptions } from "./controls.tsx";
import { Legend } from "./legend.tsx";

const COLUMN_GROUPS: readonly (readonly [title: string, matches: (column: ColumnInfo) => boolean])[] = [
  ["Categories", ({ role, levels }) => role === "value" && levels !== undefined],
  ["Scores", ({ role, levels }) => role === "value" && levels === undefined],
  ["Markers", ({ role }) => role === "marker" || role === "nuclear"],
  ["Shape", ({ role, name }) => role === "geometry" && name !== COLUMN_NAMES.x && name !== COLUMN_NAMES.y],
];

function SegmentationOptions() {
  const entries = [...(run.value?.segmentations.entries() ?? [])];
  return Array.from(
    Map.groupBy(entries, ([, { family }]) => family),
    ([family, members]) => {
      const options = members.map(([index]) => (
        <option key={index} value={index}>
          {formatSegmentationName(index)}
        </option>
      ));
      return members.length > 1 ? (
        <optgroup key={family} label={formatStepName(family)}>
          {options}
        </optgroup>
      ) : (
        options
      );
    },
  );
}

function SegmentationSection() {
  if ((run.value?.segmentations.length ?? 0) < 2) return null;
  const flipButton = (
    <button type="button" title="Return to the previous segmentation (F)" onClick={flipSegmentation}>
      Flip
    </button>
  );
  const compareWith = (value: string) => createSetter(comparedSegmentation)(value === "" ? undefined : Number(value));
  return (
    <Section title="Segmentation" action={flipButton}>
      <label class="field">
        Show
        <select
          aria-label="Segmentation to show"
          value={segmentation.value}
          onChange={(event) => selectSegmentation(Number(event.currentTarget.value))}
        >
          <SegmentationOptions />
        </select>
      </label>
      <label class="field">
        Overlay
        <select
          aria-label="Segmentation to overlay"
          value={comparedSegmentation.value ?? ""}
          onChange={(event) => compareWith(event.currentTarget.value)}
        >
          <option value="">None</option>
          <SegmentationOptions />
        </select>
      </label>
    </Section>
  );
}

/** Returns the warning for a type whose gates the run reported as unreliable. */
function getTypeBadge(name: string) {
  const type = gating.value.data?.types.find((entry) => entry.type === name);
  if (colorColumnName.value !== COLUMN_NAMES.type || !type || !["weak", "not set"].includes(type.status))
    return undefined;
  return { text: type.status, title: `This type's gates are ${type.status}${type.gates && `: ${type.gates}`}.` };
}

export function LookPanel() {
  const cellSet = cells.value.data;
  const chooseColumn = (name: string) => {
    chosenColumnName.value = name;
    hiddenCategories.value = new Set();
  };
  const setStyle = (style: "Outline" | "Fill" | "Hide") => {
    areCellsVisible.value = style !== "Hide";
    if (style !== "Hide") cellStyle.value = style;
  };
  return (
    <>
      <SegmentationSection />
      <Section title="Cells" action={cellSet && <span class="hint">{formatInteger(cellSet.count)}</span>}>
        <label class="field">
          Color by
          <select
            aria-label="Color by"
            value={colorColumnName.value}
            onChange={(event) => chooseColumn(event.currentTarget.value)}
          >
            <option value="">One color</option>
            {COLUMN_GROUPS.map(([title, matches]) => {
              const columns = cellSet?.columns.filter(matches) ?? [];
              return (
                columns.length > 0 && (
                  <optgroup key={title} label={title}>
                    {columns.map(({ name }) => (
                      <option key={name} value={name}>
                        {name}
                      </option>
                    ))}
                  </optgroup>
                )
              );
            })}
          </select>
        </label>
        {cellSet?.hasMask !== false && (
          <Segmented
            label="Cell style"
            options={toOptions(["Outline", "Fill", "Hide"])}
            value={areCellsVisible.value ? cellStyle.value : "Hide"}
            onChange={setStyle}
          />
        )}
        {image.value.data && (
          <label class="field">
            Fill opacity
            <input
              type="range"
              min="0.1"
              max="1"
              step="0.05"
              value={fillOpacity.value}
              onInput={(event) => createSetter(fillOpacity)(event.currentTarget.valueAsNumber)}
            />
          </label>
        )}
        <Legend getBadge={getTypeBadge} />
      </Section>
      <details class="shortcuts">
        <summary>Keyboard shortcuts</summary>
        <dl>
          {Object.entries({
            "[ ]": "Previous or next sample",
            ", .": "Previous or next segmentation",
            F: "Flip to the previous segmentation",
            H: "Hide or show the cells",
            "0": "Show the whole sample",
            Space: "Hold to pan while drawing",
            "Ctrl+Z": "Undo, or redo with Shift",
            "Ctrl+S": "Save",
          }).map(([keys, action]) => (
            <div key={keys}>
              <dt>
                <kbd>{keys}</kbd>
              </dt>
              <dd>{action}</dd>
            </div>
          ))}
        </dl>
      </details>
    </>
  );
}
