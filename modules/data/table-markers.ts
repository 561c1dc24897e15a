import { InputError } from "../../engine/module/index.ts";
import { assertMarkersKnown, finiteValues, type NumberColumn, numberColumnsWithRole, type Table } from "./table.ts";

/** A table, and the title that identifies it in error messages. */
export type TitledTable = readonly [title: string, table: Table];

const getMarkerNames = (table: Table) => numberColumnsWithRole(table, "marker").map(({ name }) => name);

/** Returns the table's marker columns. Throws an InputError if they are not known, or if a value is not finite. */
export function requireFiniteMarkers(table: Table): NumberColumn[] {
  assertMarkersKnown(table.columns);
  const markers = numberColumnsWithRole(table, "marker");
  markers.forEach(finiteValues);
  return markers;
}

type TitledNames = readonly [title: string, markers: readonly string[]];

export function assertSameMarkerNames(first: TitledNames, second: TitledNames): void {
  for (const [[title, names], [otherTitle, otherNames]] of [
    [first, second],
    [second, first],
  ]) {
    const present = new Set(otherNames);
    const missing = names.filter((name) => !present.has(name));
    if (missing.length === 0) continue;
    throw new InputError(
      `The tables' markers differ: ${title} has ${missing.map((name) => `"${name}"`).join(", ")}, ` +
        `and ${otherTitle} does not. Measure both with one panel.`,
    );
  }
}

/** Throws an InputError unless both tables have the same markers and transform, as pooling and comparison require. */
export function assertSameMarkers(first: TitledTable, second: TitledTable): void {
  assertSameMarkerNames([first[0], getMarkerNames(first[1])], [second[0], getMarkerNames(second[1])]);
  if (first[1].transform === second[1].transform) return;
  const descriptions = [first, second].map(([title, table]) => `${title} has ${table.transform ?? "raw"} values`);
  throw new InputError(
    `The tables' transforms differ: ${descriptions.join(", and ")}. Apply the same transform to both.`,
  );
}

/** Returns the validated marker columns of `reference` and of `cells`, both in the order of `reference`. */
export function alignMarkerColumns(reference: Table, cells: Table): [NumberColumn[], NumberColumn[]] {
  assertSameMarkers(['"reference"', reference], ['"cells"', cells]);
  const markers = requireFiniteMarkers(reference);
  const cellMarkers = requireFiniteMarkers(cells);
  return [markers, markers.flatMap(({ name }) => cellMarkers.filter((other) => other.name === name))];
}

/** Throws an InputError unless the table's marker values are raw intensities. */
export function assertUntransformedTable({ transform = "raw" }: Table): void {
  if (transform === "raw") return;
  throw new InputError(
    `Raw values are required, but the table has the transform ${transform}. Provide the untransformed cells.`,
  );
}
