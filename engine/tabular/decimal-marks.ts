import { InputError } from "../common/errors.ts";
import { unescapeFormula } from "./escape-formula.ts";
import { parseNumber } from "./fields.ts";
import type { DelimitedRow } from "./split-rows.ts";

const THOUSANDS_SEPARATED_PATTERN = /^\s*[-+]?[1-9]\d{0,2}[.,]\d{3}\s*$/;

/**
 * Checks that all numbers in a file use the same decimal mark, "." or ",", and that this mark can't be interpreted as a
 * thousands separator.
 */
export class DecimalMarkValidator {
  private firstNumber?: { text: string; line: number; otherMark: string };
  private isAmbiguous = false;
  private readonly path: string;
  private readonly delimiter: string;

  constructor(path: string, delimiter: string) {
    this.path = path;
    this.delimiter = delimiter;
  }

  addNumber(text: string, line: number): void {
    if (!this.firstNumber) {
      if (!/[.,]/.test(text)) return;
      this.firstNumber = { text, line, otherMark: text.includes(",") ? "." : "," };
      // A semicolon delimiter implies decimal commas, and a tab delimiter usually implies decimal points. The other
      // mark is ambiguous until it occurs at a position where a thousands separator is invalid.
      this.isAmbiguous = text.includes(this.delimiter === ";" ? "." : ",");
    }
    if (text.includes(this.firstNumber.otherMark)) {
      throw new InputError(
        `${this.path}:${line}  "${text}" has another decimal mark than "${this.firstNumber.text}" on line ${this.firstNumber.line}. ` +
          "Save the table with one decimal mark, and without thousands separators.",
      );
    }
    if (this.isAmbiguous && /[.,]/.test(text)) this.isAmbiguous = THOUSANDS_SEPARATED_PATTERN.test(text);
  }

  assertUnambiguous(): void {
    if (!this.firstNumber || !this.isAmbiguous) return;
    throw new InputError(
      `${this.path}:${this.firstNumber.line}  the mark in "${this.firstNumber.text}" could be a decimal mark or a thousands separator. ` +
        "Save the table with commas between fields, decimal points, and no thousands separators.",
    );
  }
}

/**
 * Returns the fields of the column at `index` as text. If each field that has a digit is a number, decimal commas become
 * points, and an ambiguous mark throws an InputError that names `path`.
 */
export function readTextColumn(
  path: string,
  { rows, delimiter }: { rows: readonly DelimitedRow[]; delimiter: string },
  index: number,
): string[] {
  const texts = rows.map(({ fields }) => unescapeFormula(fields[index]));
  const isNumeric = texts.every((text) => !/\d/.test(text) || parseNumber(text, delimiter) !== undefined);
  if (delimiter === "," || !isNumeric) return texts;
  const validator = new DecimalMarkValidator(path, delimiter);
  for (const [row, text] of texts.entries()) if (/\d/.test(text)) validator.addNumber(text, rows[row].line);
  validator.assertUnambiguous();
  return texts.map((text) => text.replace(/,(?=\d)/, "."));
}
