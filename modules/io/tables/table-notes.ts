import { formatTruncatedList } from "../../../engine/common/format.ts";
import type { Column, Table } from "../../data/table.ts";
import { formatUnit } from "../../data/table-units.ts";

const MAX_LISTED_MARKERS = 100;
const MAX_LISTED_OTHERS = 20;

const formatNames = (columns: readonly Column[], maxCount: number) =>
  formatTruncatedList(
    columns.map(({ name }) => name),
    maxCount,
  );

/** Formats the markers' names, grouped by the form of their names in the file, such as `Cell: NAME: Mean`. */
function formatMarkers(markers: readonly Column[]): string {
  const markersByTemplate = Map.groupBy(markers, ({ name, sourceName = name }) =>
    /cyc_?\d+_ch/i.test(sourceName) ? "NAME and its cycle and channel" : sourceName.replace(name, "NAME"),
  );
  const descriptions = Array.from(markersByTemplate, ([template, columns]) => {
    const names = formatNames(columns, MAX_LISTED_MARKERS);
    return template === "NAME" ? names : `${names}, from "${template}"`;
  });
  return formatTruncatedList(descriptions, MAX_LISTED_MARKERS, "; ");
}

function formatStandardColumn(column: Column): string {
  const { name, sourceName, unit } = column;
  return [name, "is", sourceName && `"${sourceName}"`, unit && `in ${formatUnit(column)}`].filter(Boolean).join(" ");
}

/** Returns sentences that state which of a file's columns are markers. A table of labels or results has none. */
export function listTableNotes({ columns, notes = [] }: Table): string[] {
  const markers = columns.filter(({ role }) => role === "marker");
  const ambiguous = columns.filter(({ ambiguity }) => ambiguity);
  const standardized = columns.filter(({ role, sourceName, unit }) => role !== "marker" && (sourceName || unit));
  const others = columns.filter(
    (column) => "values" in column && (column.role === "value" || column.role === "geometry") && !column.ambiguity,
  );
  const isCellTable = columns.some(({ name }) => name === "cell");
  if (!isCellTable || markers.length + ambiguous.length === 0) return [...notes];
  return [
    markers.length > 0 && `Detected markers (${markers.length}): ${formatMarkers(markers)}.`,
    ambiguous.length > 0 && `Possible markers (${ambiguous.length}): ${formatNames(ambiguous, MAX_LISTED_OTHERS)}.`,
    others.length > 0 && `Not markers (${others.length}): ${formatNames(others, MAX_LISTED_OTHERS)}.`,
    standardized.length > 0 && `${standardized.map(formatStandardColumn).join(", ")}.`,
    ...notes,
  ].flatMap((note) => (note ? note.replace(/\p{Cc}/gu, "\uFFFD") : []));
}
