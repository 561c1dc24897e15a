import { truncateSync } from "node:fs";
import { expect, it } from "vitest";
import { readDelimited } from "../../../engine/tabular/delimited.ts";
import { writeTempFile } from "../../support/tables.ts";
import { buildWorkbook } from "../../support/workbook.ts";

const readSheets = (sheets, expectedColumns = ["sample", "mask"]) =>
  readDelimited(writeTempFile(buildWorkbook(sheets), "s.xlsx"), { expect: expectedColumns });
const readGrid = (sheets, expectedColumns?) => {
  const { header, rows } = readSheets(sheets, expectedColumns);
  return [header, ...rows.map(({ fields }) => fields)];
};
const readCellText = (cell) =>
  readGrid({
    a: [
      ["sample", "mask"],
      [cell, "m"],
    ],
  })[1][0];

it("skips titles and empty rows, fills gaps, and returns the spreadsheet's row numbers", () => {
  const { header, rows } = readSheets({
    a: [["Spleen"], [], ["sample", "note", "mask"], ["a", null, "m"], [" "], ["b"]],
  });
  expect(header).toEqual(["sample", "note", "mask"]);
  expect(rows).toEqual([
    { line: 4, fields: ["a", "", "m"] },
    { line: 6, fields: ["b", "", ""] },
  ]);
});

it.each([
  ["001", "001"],
  ["1e3", "1e3"],
  ["<b> & µ", "<b> & µ"],
  [1.1, "1.1"],
  [{ xml: 's="1"><v>44260</v>' }, "2021-03-05"],
  [{ xml: 's="2"><v>7</v>' }, "007"],
  [{ xml: 's="3"><v>2.25</v>' }, "2.25"],
  [{ xml: 't="b"><v>1</v>' }, "TRUE"],
  [{ xml: 't="e"><f>1/0</f><v>#DIV/0!</v>' }, "#DIV/0!"],
  [{ xml: 't="str"><f>A1&amp;"x"</f><v>ax</v>' }, "ax"],
  [{ xml: 't="inlineStr"><is><r><t>CD</t></r><r><t>3_x005F_e</t></r><rPh><t>no</t></rPh></is>' }, "CD3_e"],
])("reads the cell %j as %s", (cell, text) => {
  expect(readCellText(cell)).toBe(text);
});

it("copies a vertically merged value to each of its rows", () => {
  const rows = [["Title"], [], ["sample", "patient", "group"], ["a", "p1", "x"], ["b"], ["c", "p2"], ["d"]];
  const ranges = ["A1:C2", "B4:B5", "C4:C6"].map((ref) => `<mergeCell ref="${ref}"/>`);
  const path = writeTempFile(
    buildWorkbook({ a: rows }, 6, { afterRows: `<mergeCells count="3">${ranges.join("")}</mergeCells>` }),
    "s.xlsx",
  );
  const rowTexts = readDelimited(path, { expect: ["sample"] }).rows.map(({ fields }) => fields.join());
  expect(rowTexts).toEqual(["a,p1,x", "b,p1,x", "c,p2,x", "d,,"]);
});

it("accepts a formula's stored 0 as its result only if the workbook has been calculated", () => {
  const sheets = { a: [["CD3"], [{ xml: "><f>B9*2</f><v>0</v>" }]] };
  expect(readGrid(sheets)[1]).toEqual(["0"]);
  const path = writeTempFile(buildWorkbook(sheets, 6, { afterSheets: '<calcPr fullCalcOnLoad="1"/>' }), "s.xlsx");
  expect(() => readDelimited(path)).toThrow(/s\.xlsx:2 .*no stored result/);
});

it("selects the visible sheet that has the expected columns", () => {
  const sheets = {
    notes: [["Read me"]],
    ".old": [
      ["sample", "mask"],
      ["old", "m"],
    ],
    panel: [
      ["channel", "name"],
      ["c", "n"],
    ],
    samples: [
      ["Sample", "Mask"],
      ["new", "m"],
    ],
    empty: [],
  };
  expect(readGrid(sheets)[1]).toEqual(["new", "m"]);
  expect(readGrid(sheets, ["channel", "name"])[1]).toEqual(["c", "n"]);
});

it.each([
  [{ a: [["sample"], ["x"]], b: [["sample"], ["y"]] }, /s\.xlsx .*several sheets.*"a", "b"/],
  [{ a: [["sample"], [{ xml: "><f>1+1</f><v></v>" }]] }, /s\.xlsx:2 .*no stored result/],
  [
    {
      a: [
        ["sample", "mask"],
        ["a", "m", "stray"],
      ],
    },
    /s\.xlsx:2 .*3 fields/,
  ],
  [{ a: [["sample"], [{ xml: 't="s"><v>99</v>' }]] }, /damaged/],
  [{ a: [] }, /is empty/],
])("rejects %j", (sheets, message) => {
  expect(() => readSheets(sheets)).toThrow(message);
});

it("rejects a text file named .xlsx, a part with an oversized declared length, and an oversized file", () => {
  expect(() => readDelimited(writeTempFile("sample\na\n", "s.xlsx"))).toThrow(/not an \.xlsx workbook/);
  const bytes = Buffer.from(buildWorkbook({ a: [["sample"]] }));
  bytes.writeUInt32LE(2 ** 30 + 1, bytes.indexOf("PK\x01\x02", 0, "latin1") + 24);
  const path = writeTempFile(bytes, "s.xlsx");
  expect(() => readDelimited(path)).toThrow(/damaged/);
  truncateSync(path, 2 ** 30 + 1);
  expect(() => readDelimited(path)).toThrow(/over 1 GiB/);
});
