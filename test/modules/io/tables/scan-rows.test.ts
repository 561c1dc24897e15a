import { expect, it } from "vitest";
import { readDelimitedTable } from "../../../../modules/io/tables/read-delimited.ts";
import { scanSimpleRows } from "../../../../modules/io/tables/scan-rows.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { toColumnArrays, writeTempFile } from "../../../support/tables.ts";

it("parses every decimal to the nearest double, as Number does", () => {
  const random = new Random(1);
  const generateDigits = (count) => Array.from({ length: count }, () => random.below(10)).join("");
  const texts = ["0", "-0", "0.000", "5.", "1e22", "1e23", "9007199254740993", "9007199254740995", "5e-324", "1e999"];
  texts.push("18446744073709551616", "0.00000000000000000000123", "1E+05", "+1", ".5", " 2 ", '"3"', "1e0005");
  for (let trial = 0; trial < 20_000; trial++) {
    const value = random.uniform(-1, 1) * 10 ** (random.below(40) - 20);
    texts.push(
      String(value),
      String(Math.fround(value)),
      value.toExponential(random.below(21)),
      value.toFixed(trial % 18),
    );
    texts.push(`${random.below(1000)}.${generateDigits(random.below(22))}e${random.below(160) - 80}`);
    // These integers are halfway between two doubles, or 1 away from halfway.
    texts.push(
      String(2n ** BigInt(53 + (trial % 10)) + 2n ** BigInt(trial % 10) * BigInt(trial) + BigInt((trial % 3) - 1)),
    );
  }
  const path = writeTempFile(`a,b\n${texts.map((text) => `1,${text}`).join("\n")}`);
  const values = scanSimpleRows(path, { delimiter: ",", firstLine: 2, isText: [false, false] })[1].finish("b");
  expect(texts.filter((text, row) => !Object.is(values[row], Number(text.replaceAll('"', ""))))).toEqual([]);
});

const ROW_COUNT = 12_000;
const buildLines = () => [
  "sample,cell,CD3,note",
  ...Array.from(
    { length: ROW_COUNT },
    (_, row) => `00${row >> 12},${row + 1},${row % 7 ? row / 8 : "NA"},${["µm", "'=x", ""][row % 3]}`,
  ),
];
const expected = {
  sample: Array.from({ length: ROW_COUNT }, (_, row) => `00${row >> 12}`),
  cell: Array.from({ length: ROW_COUNT }, (_, row) => row + 1),
  CD3: Array.from({ length: ROW_COUNT }, (_, row) => (row % 7 ? row / 8 : NaN)),
  note: Array.from({ length: ROW_COUNT }, (_, row) => ["µm", "=x", ""][row % 3]),
};

it.each([
  ["nothing unusual", (text) => `${text}\n`],
  ["a byte order mark, a title, CRLF and empty rows", (text) => `\ufeffCells\n\n${text}\n\n`.replaceAll("\n", "\r\n")],
  ["bare carriage returns", (text) => text.replaceAll("\n", "\r")],
  ["bare carriage returns in the title", (text) => `Cells\r\r${text}`],
  ["semicolons and decimal commas", (text) => text.replaceAll(",", ";").replaceAll(".", ",")],
  ["tabs", (text) => text.replaceAll(",", "\t")],
  ["quoted text", (text) => text.replace(/^00\d|µm/gm, '"$&"')],
  ["rows of empty fields", (text) => `${text}\n,,,\n,,,\n`],
])("reads a long file with %s", (_, transformText) => {
  expect(toColumnArrays(readDelimitedTable(writeTempFile(transformText(buildLines().join("\n")))))).toEqual(expected);
});

it.each([
  ["a,1,high,", /:11001 .*"CD3".*"high"/],
  ["a,1,2", /:11001 .*3 fields/],
  ["a,1,2,b,c", /:11001 .*5 fields/],
  ["sample,cell,CD3,note", /:11001 .*header is repeated/],
  ["a,1.5,2,", /:11001 .*not a whole number/],
  ['a,1,2,"open', /:11001 .*quote/],
  ["a,1,2,\0", /UTF-8/],
])("reports the line of the invalid row %j", (line, message) => {
  expect(() => readDelimitedTable(writeTempFile(buildLines().with(11_000, line).join("\n")))).toThrow(message);
});

it("reports a change of decimal mark near the end of a long file", () => {
  const text = buildLines()
    .map((line) => line.replaceAll(",", "\t"))
    .with(11_000, "a\t1\t1,200\t");
  expect(() => readDelimitedTable(writeTempFile(text.join("\n")))).toThrow(/:11001 .*another decimal mark/);
});
