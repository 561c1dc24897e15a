import { describe, expect, it } from "vitest";
import { findColumn, parseNumber, readDelimited } from "../../../engine/tabular/delimited.ts";
import { writeTempFile } from "../../support/tables.ts";

const readText = (text: string | Uint8Array, expectedColumns?: string[]) =>
  readDelimited(writeTempFile(text), { expect: expectedColumns });
const readGrid = (text: string, expectedColumns?: string[]) => {
  const { header, rows } = readText(text, expectedColumns);
  return [header, ...rows.map(({ fields }) => fields)];
};

describe("readDelimited", () => {
  const expectedGrid = [
    ["sample", "note"],
    ["001", "no"],
    ["1e3", "a, b"],
  ];

  it.each([
    ["commas", 'sample,note\n001,no\n1e3,"a, b"\n'],
    ["semicolons", "sample;note\n001;no\n1e3;a, b"],
    ["tabs", "sample\tnote\n001\tno\n1e3\ta, b\n"],
    ["a byte order mark and CRLF", "\ufeffsample;note\r\n001;no\r\n1e3;a, b\r\n"],
    ["bare carriage returns", "sample;note\r001;no\r1e3;a, b\r"],
    ["empty rows", "\n\nsample;note\n;\n001;no\n \n1e3;a, b\n;\n"],
    ["empty last columns", "sample;note;;\n001;no;;\n1e3;a, b\n"],
    ["a title that contains another delimiter", "Spleen, May\n\nsample;note\n001;no\n1e3;a, b\n"],
    ["a padded title", 'Spleen,\nsample,note\n001,no\n1e3,"a, b"\n'],
    ["Excel's hint", "sep=|\r\nsample|note\r\n001|no\r\n1e3|a, b\r\n"],
    ["spaces", " sample ; note\n001 ; no\n1e3; a, b\n"],
  ])("reads a sheet with %s as the same table", (_, text) => {
    expect(readGrid(text)).toEqual(expectedGrid);
    expect(readGrid(text, ["sample"])).toEqual(expectedGrid);
  });

  it("finds the header under a title of several cells by the expected column names", () => {
    expect(readGrid('Exported,May\nsample,note\n001,no\n1e3,"a, b"', ["sample", "note"])).toEqual(expectedGrid);
    expect(readGrid("Sample,all\nsample,a,b\n1,2,3", ["sample"])[0]).toEqual(["sample", "a", "b"]);
  });

  it("does not select a data row as the header because it contains an expected name", () => {
    expect(readGrid("id,kind\n1,mask\n", ["mask"])).toEqual([
      ["id", "kind"],
      ["1", "mask"],
    ]);
  });

  it("reads a single column with a title row or with empty trailing columns", () => {
    expect(readGrid("Spleen\nsample\na\n", ["sample"])).toEqual([["sample"], ["a"]]);
    expect(readGrid("sample;;\na;;\n")).toEqual([["sample"], ["a"]]);
  });

  it("returns the file's line numbers", () => {
    expect(readText('Title\n\na,b\n1,"x\ny"\n\n2,z\n').rows.map(({ line }) => line)).toEqual([4, 7]);
  });

  it("reads multibyte characters, quotes and line endings that span a block boundary", () => {
    const row = '"µ\r\n""",é\r\n';
    const filler = `${"x".repeat(1044)},y\r\n`.repeat(1000);
    // The `rowCount` copies of `row` start just before the first block boundary, at 1 MiB.
    const rowCount = 100;
    for (let offset = 0; offset < Buffer.byteLength(row); offset++) {
      const { rows } = readText(`a,b${" ".repeat(offset)}\r\n${filler}${row.repeat(rowCount)}`);
      expect(new Set(rows.slice(1000).map(({ fields }) => fields.join()))).toEqual(new Set(['µ\n",é']));
      expect(rows.at(-1)?.line).toBe(1000 + 2 * rowCount);
    }
  });

  it.each([
    ["a,b\n1,2\n3\n", /cells\.csv:3 .*1 field, but the header on line 1 has 2/],
    ["a,b\n1,2\n3,4,5\n", /cells\.csv:3 .*3 fields/],
    ["a;b;c\n1,5;2\n1,5;2;3\n", /cells\.csv:2 .*2 fields/],
    ["a,b,a\n1,2,3\n", /cells\.csv:1 .*two columns are named "a"/],
    ["sample,Sample\n1,2\n", /two columns are named "sample"/],
    ["a,b\n1,2\na,b\n3,4\n", /cells\.csv:3 .*header is repeated/],
    ["a,b;c\n1,2;3\n", /cells\.csv:1 .*sep=/],
    ['a,b\n1,2\n"3,4\n5,6\n', /cells\.csv:3 .*quote/],
    ["1,2\n3,4\n", /cells\.csv:1 .*column names/],
    ["\n,,\n", /is empty/],
    [Buffer.from("a,b\nµ,2\n", "latin1"), /CSV UTF-8/],
    [Buffer.from("a,b\n1,2\n", "utf16le"), /CSV UTF-8/],
  ])("rejects %j", (text, message) => {
    expect(() => readText(text, ["sample"])).toThrow(message);
  });
});

it("finds a column regardless of letter case and surrounding whitespace", () => {
  expect(["sample", "MASK", "image"].map((name) => findColumn([" Sample ", "mask"], name))).toEqual([0, 1, -1]);
});

it("parses decimal numbers and nothing else", () => {
  expect([" -1.5e2 ", "1,5", ".5", "+3."].map((text) => parseNumber(text, ";"))).toEqual([-150, 1.5, 0.5, 3]);
  for (const text of ["", " ", "0x10", "Infinity", "1,234.5", "1e", "no"])
    expect(parseNumber(text, ";")).toBeUndefined();
  expect(parseNumber("1,5", ",")).toBeUndefined();
});

it.each(["little", "big"])("reads %s-endian UTF-16 with a byte order mark, across blocks", (byteOrder) => {
  const note = "µ😀".repeat(200_000);
  const bytes = Buffer.from(`\uFEFFsample\tnote\r\na\tb\r\n001\t${note}\r\n`, "utf16le");
  const { header, rows } = readText(byteOrder === "big" ? bytes.swap16() : bytes);
  expect([header, rows.length, rows[1].fields[1] === note]).toEqual([["sample", "note"], 2, true]);
});
