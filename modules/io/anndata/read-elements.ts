import { type Column, numberColumn, type TextColumn } from "../../data/table.ts";
import { copyToFloat64 } from "../../numerics/gather.ts";
import { TextColumnBuilder } from "../tables/column-builders.ts";
import { assertTableSize } from "../tables/table-size.ts";
import { type ArraySlice, type Element, type ElementArray, requireChild } from "./element.ts";

/** Reads the arrays of one AnnData file. An error that is not an `InputError` indicates that the file is damaged. */
export class ElementReader {
  private readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  /** Opens `element` as an array. Throws unless it has `rank` dimensions and is within the size limit. */
  openArray(element: Element, rank: number): ElementArray {
    const array = element.isGroup ? undefined : element.openArray();
    if (array?.shape.length !== rank) throw new Error(`${element.path} has the wrong shape`);
    const [rowCount = 1, columnCount = 1] = array.shape;
    assertTableSize(this.path, rowCount, columnCount);
    return array;
  }

  readSlices(element: Element, rank: number): Iterable<[firstRow: number, slice: ArraySlice]> {
    return this.openArray(element, rank).readSlices();
  }

  readTextScalar(element: Element): string {
    const [[, slice]] = this.readSlices(element, 0);
    return String(slice[0]);
  }

  readLength(element: Element): number {
    const values = element.isGroup ? (element.findChild("codes") ?? requireChild(element, "values")) : element;
    return this.openArray(values, 1).shape[0];
  }

  readNumbers(element: Element): Float64Array {
    const values = new Float64Array(this.openArray(element, 1).shape[0]);
    for (const [firstRow, slice] of this.readSlices(element, 1)) values.set(convertSliceToNumbers(slice), firstRow);
    return values;
  }

  /** Reads a plain, nullable or categorical column of a data frame. */
  readColumn(frame: Element, name: string): Column {
    const element = requireChild(frame, name);
    const legacyCategories = frame.findChild("__categories")?.findChild(name);
    if (legacyCategories) return this.readCategorical(name, element, this.readArray(name, legacyCategories));
    if (!element.findChild("categories")) return this.readArray(name, element);
    return this.readCategorical(
      name,
      requireChild(element, "codes"),
      this.readArray(name, requireChild(element, "categories")),
    );
  }

  private readArray(name: string, element: Element): Column {
    const values = element.isGroup ? requireChild(element, "values") : element;
    const isMissing = element.isGroup ? this.readNumbers(requireChild(element, "mask")) : undefined;
    const { isText, shape } = this.openArray(values, 1);
    if (isMissing && isMissing.length !== shape[0]) throw new Error(`${element.path} has a mask of another length`);
    if (!isText) {
      const numbers = this.readNumbers(values);
      return numberColumn(
        name,
        isMissing ? numbers.map((value, row) => (isMissing[row] ? Number.NaN : value)) : numbers,
      );
    }
    const texts = new TextColumnBuilder(this.path);
    for (const [firstRow, slice] of this.readSlices(values, 1)) {
      for (let index = 0; index < slice.length; index++)
        texts.push(isMissing?.[firstRow + index] ? "" : String(slice[index]));
    }
    return texts.finish(name);
  }

  private readCategorical(name: string, codesElement: Element, categories: Column): TextColumn {
    const levels = convertColumnToStrings(categories);
    const numbers = this.readNumbers(codesElement);
    if (numbers.includes(-1) && !levels.includes("")) levels.push("");
    const missingCode = levels.indexOf("");
    const codes = new Uint32Array(numbers.length);
    for (let row = 0; row < codes.length; row++) {
      codes[row] = numbers[row] === -1 ? missingCode : numbers[row];
      if (codes[row] >= levels.length) throw new Error(`${codesElement.path} has a code with no category`);
    }
    return { name, role: "value", levels, codes };
  }
}

export function convertColumnToStrings(column: Column): string[] {
  return "values" in column
    ? Array.from(column.values, String)
    : Array.from(column.codes, (code) => column.levels[code]);
}

export function convertSliceToNumbers(slice: ArraySlice): ArrayLike<number> {
  if (typeof slice[0] === "string") throw new Error("it has text where numbers are expected");
  if (typeof slice[0] !== "bigint") return slice as ArrayLike<number>;
  return copyToFloat64(slice as BigInt64Array, new Float64Array(slice.length));
}
