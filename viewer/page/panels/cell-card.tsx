import { UNKNOWN_LABEL } from "../../../modules/data/gates.ts";
import { COLUMN_NAMES } from "../../shared/column-names.ts";
import type { ApiResult } from "../api-client.ts";
import { formatValue } from "../format.ts";
import { type ConditionCheck, checkConditions } from "../gate-thresholds.ts";
import { getTypeColor } from "../state/coloring.ts";
import { formatSegmentationName, gating, run, sample, segmentation, selectSegmentation } from "../state/run.ts";
import { getCellPosition, selectCell, selectedCell, selectedCellTrace } from "../state/selection.ts";
import { activeCrop } from "../state/teach.ts";
import { viewTransform } from "../state/viewport.ts";
import { Notice, ResourceStatus, Swatch } from "./controls.tsx";

/** The right edge of the card in CSS pixels, with a margin. For a cell to its left, the card moves to the other side. */
const CARD_RIGHT_EDGE = 310;

type CellFields = ApiResult<"getCell">;

const findField = (fields: CellFields, name: string) => fields.find((field) => field.name === name)?.value ?? undefined;

function ConditionRow({ marker, positive, value, threshold, isSatisfied, or }: ConditionCheck) {
  // An alternative that fails has no mark if another one satisfies its clause.
  const mark = value > threshold === positive ? "✓" : isSatisfied ? "" : "✗";
  const comparison = Number.isNaN(threshold)
    ? ", no threshold"
    : ` ${value > threshold ? ">" : "≤"} ${formatValue(threshold)}`;
  return (
    <li class={isSatisfied ? "satisfied" : "violated"}>
      <span class="mark">{mark}</span>
      <span class="name">
        {or && "or "}
        {marker}
        {positive ? "+" : "−"}
      </span>
      <span class="number">
        {formatValue(value)}
        {comparison}
      </span>
    </li>
  );
}

/** Explains a cell's type by its rule or, for an unknown cell, by the rule that it comes closest to. */
function TypeReason({ type, fields }: { type: string; fields: CellFields }) {
  const result = gating.value.data;
  if (!result || result.gates.length === 0) return null;
  const getValue = (marker: string) => Number(findField(fields, marker));
  const countViolations = (checks: readonly ConditionCheck[]) =>
    checks.filter(({ isSatisfied }) => !isSatisfied).length;
  // Among rules with equally many violations, the closest is the one whose values are nearest to their thresholds.
  const getDistance = (checks: readonly ConditionCheck[]) =>
    checks.reduce(
      (sum, { isSatisfied, value, threshold }) =>
        sum + (isSatisfied ? 0 : Math.abs(value - threshold) / (Math.abs(value) + Math.abs(threshold)) || 1),
      0,
    );
  const [closest] = result.nodes
    .flatMap(({ name, assignable }, node) =>
      node > 0 && assignable && (type === UNKNOWN_LABEL || name === type)
        ? [{ name, checks: checkConditions(result, node, sample.value, getValue) }]
        : [],
    )
    .sort(
      (a, b) => countViolations(a.checks) - countViolations(b.checks) || getDistance(a.checks) - getDistance(b.checks),
    );
  if (!closest) return <p class="hint">This type has no rule. It was learned from labeled cells.</p>;
  const isConsistent = (countViolations(closest.checks) === 0) !== (type === UNKNOWN_LABEL);
  return (
    <>
      <h3>{type === UNKNOWN_LABEL ? `Closest rule: ${closest.name}` : "Why this type"}</h3>
      <ul class="conditions">
        {closest.checks.map((check, index) => (
          <ConditionRow key={index} {...check} />
        ))}
      </ul>
      {!isConsistent && (
        <p class="hint">
          The thresholds alone give another answer. The type also rests on the cell's other markers, its neighbors or an
          example.
        </p>
      )}
    </>
  );
}

/** The cell's type in each segmentation, as one button each, in rows that differ only in the replicate. */
function TypeTrace() {
  const { data: matches = [] } = selectedCellTrace.value;
  if ((run.value?.segmentations.filter(({ hasTypes }) => hasTypes).length ?? 0) < 2) return null;
  const getRowName = (index: number) => formatSegmentationName(index).replace(/(: |, )replicate \d+/, "");
  const typeCounts = [...Map.groupBy(matches, ({ type }) => String(type))].sort(([, a], [, b]) => b.length - a.length);
  return (
    <>
      <h3>Type across segmentations</h3>
      <ResourceStatus resource={selectedCellTrace.value} />
      {Array.from(
        Map.groupBy(matches, (match) => getRowName(match.segmentation)),
        ([rowName, members]) => (
          <div class="trace" key={rowName}>
            <span class="name hint" title={rowName}>
              {rowName.replace(/^.*?: /, "")}
            </span>
            <span>
              {members.map(({ segmentation: index, type }) => (
                <button
                  key={index}
                  type="button"
                  title={`${formatSegmentationName(index)}: ${type || "absent"}`}
                  aria-current={index === segmentation.value}
                  style={{ background: type ? getTypeColor(String(type)) : "none" }}
                  onClick={() => selectSegmentation(index)}
                />
              ))}
            </span>
          </div>
        ),
      )}
      <p class="hint">{typeCounts.map(([type, { length }]) => `${type || "absent"} in ${length}`).join(", ")}</p>
    </>
  );
}

function FieldList({ title, fields }: { title: string; fields: CellFields }) {
  if (fields.length === 0) return null;
  return (
    <>
      <h3>{title}</h3>
      <dl class={title === "Markers" ? "fields columns" : "fields"}>
        {fields.map(({ name, value }) => (
          <div key={name}>
            <dt title={name}>{name}</dt>
            <dd>{typeof value === "number" ? formatValue(value) : value}</dd>
          </div>
        ))}
      </dl>
    </>
  );
}

export function CellCard() {
  const { data: cell, error } = selectedCell.value;
  if ((!cell && !error) || activeCrop.value) return null;
  const fields = (cell?.fields ?? []).filter(({ value }) => value !== null && value !== "");
  const type = findField(fields, COLUMN_NAMES.type);
  const isMarker = ({ role }: CellFields[number]) => role === "marker" || role === "nuclear";
  const isListed = (field: CellFields[number]) =>
    field.name === "area" || (field.role === "value" && field.name !== COLUMN_NAMES.type);
  const [x] = (cell && cell.row >= 0 && getCellPosition(cell.row)) || [Number.NaN];
  const coversCell = x * viewTransform.peek().k + viewTransform.peek().x < CARD_RIGHT_EDGE;
  return (
    <article class={coversCell ? "card right" : "card"} aria-label="Cell">
      <header>
        {type !== undefined && <Swatch color={getTypeColor(String(type))} />}
        <h2>
          {cell && cell.row >= 0
            ? `${type === undefined ? "Cell" : `${type} · cell`} ${findField(fields, COLUMN_NAMES.id)}`
            : "No cell"}
        </h2>
        <button type="button" class="plain" aria-label="Close" onClick={() => selectCell(undefined)}>
          ×
        </button>
      </header>
      <Notice kind="error" text={error} />
      {cell?.row === -1 && <p class="hint">This segmentation has no cell at that position.</p>}
      {type === undefined && fields.length > 0 && run.value?.segmentations[segmentation.value].hasTypes && (
        <p class="hint">This cell has no type, because quality control or an excluded region removed it.</p>
      )}
      {type !== undefined && <TypeReason type={String(type)} fields={fields} />}
      {fields.length > 0 && <TypeTrace />}
      <FieldList title="Markers" fields={fields.filter(isMarker)} />
      <FieldList title="Other values" fields={fields.filter(isListed)} />
    </article>
  );
}
