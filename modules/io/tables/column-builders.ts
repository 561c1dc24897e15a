import { InputError } from "../../../engine/module/index.ts";
import type { TextColumn } from "../../data/table.ts";
import { MAX_TEXT_COLUMN_LEVELS } from "./table-size.ts";

/** A growable array of doubles, for a column whose length is not known in advance. */
export class NumberColumnBuilder {
  length = 0;
  private values: Float64Array;

  constructor(initialCapacity = 64) {
    this.values = new Float64Array(initialCapacity);
  }

  push(value: number): void {
    if (this.length === this.values.length) this.grow(1);
    this.values[this.length++] = value;
  }

  append(values: ArrayLike<number>): void {
    if (this.length + values.length > this.values.length) this.grow(values.length);
    this.values.set(values, this.length);
    this.length += values.length;
  }

  finish(): Float64Array {
    return this.values.subarray(0, this.length);
  }

  private grow(extraCount: number): void {
    const grown = new Float64Array(2 * this.length + extraCount);
    grown.set(this.finish());
    this.values = grown;
  }
}

/** Builds a dictionary-encoded text column, which stores each distinct value once. */
export class TextColumnBuilder {
  private readonly codeByLevel = new Map<string, number>();
  private readonly codes = new NumberColumnBuilder();
  private lastCode = 0;
  private readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  get length(): number {
    return this.codes.length;
  }

  push(text: string): void {
    this.lastCode = this.codeByLevel.get(text) ?? this.addLevel(text);
    this.repeatLast();
  }

  /** Appends the most recently pushed value again. */
  repeatLast(): void {
    this.codes.push(this.lastCode);
  }

  finish(name: string): TextColumn {
    return { name, role: "value", levels: [...this.codeByLevel.keys()], codes: new Uint32Array(this.codes.finish()) };
  }

  private addLevel(text: string): number {
    if (this.codeByLevel.size === MAX_TEXT_COLUMN_LEVELS) {
      throw new InputError(`${this.path}  has a column of over 16 million distinct values. Split it by sample.`);
    }
    // A substring retains its parent string, which is a whole block of the file, so a copy of `text` is stored.
    return this.codeByLevel.set(Buffer.from(text).toString(), this.codeByLevel.size).size - 1;
  }
}

export type ColumnBuilder = NumberColumnBuilder | TextColumnBuilder;
