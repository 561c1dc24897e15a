import { linkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Diagnostics } from "../../../engine/common/diagnostics.ts";
import { openSheet } from "../../../engine/pipeline/sheet.ts";
import { REPOSITORY_ROOT } from "../../support/directories.ts";
import { Project } from "../../support/project.ts";

const project = Project.create(
  `params: { repeated: { type: list, default: [] } }
axes: { s: { rows: s.csv, files: [file], distinct: { except: $params.repeated, uniform: file } } }
steps: { a: { use: ./wrap.ts, with: { text: $s.file } } }
outputs: { "{s}.txt": $a.text }`,
  { "1.txt": "one", "2.txt": "two", "copy.txt": "one" },
);
linkSync(project.getPath("1.txt"), project.getPath("link.txt"));

/** Reads the column `name` from a sheet with one row, in which each field is its column's header unless it is `blank`. */
function readField(header: string, name: string, blank?: string) {
  const row = header.split(",").map((column) => (column === blank ? "" : `<${column}>`));
  project.write({ "header.csv": `${header}\n${row}\n` });
  const settings = {
    key: "sample",
    files: ["image", "nuclei"],
    optional: ["patient", "group", "area_mm2", "nuclei"],
    synonyms: new Map([
      ["patient", ["patient", "subject"]],
      ["area_mm2", ["area"]],
    ]),
    paramByColumn: new Map(),
  };
  const { readColumn } = openSheet(project.getPath("header.csv"), settings, new Diagnostics());
  return readColumn(name, { source: "p.yaml", directory: "" })[0].value;
}

test.each([
  ["Patient ID", "patient"],
  ["patient_id", "patient"],
  ["PatientID", "patient"],
  ["Patient #", "patient"],
  ["Patient No.", "patient"],
  ["Area (mm2)", "area_mm2"],
  ["area [mm²]", "area_mm2"],
  ["Sample name", "sample"],
  ["Image path", "image"],
])("the header %j is read as %s", (header, name) => {
  expect(readField(`notes,${header}`, name)).toBe(`<${header}>`);
});

test.each([
  ["Subject", "patient"],
  ["SubjectID", "patient"],
  ["pateint", "patient"],
  ["Anonymized patient ID", "patient"],
  ["Patient (anonymized)", "patient"],
  ["Area", "area_mm2"],
  ["area_um2", "area_mm2"],
  ["Tissue area (µm²)", "area_mm2"],
  ["Groups", "group"],
])("the header %j is rejected if %s is missing, and ignored otherwise", (header, name) => {
  expect(() => readField(`sample,${header}`, name)).toThrow(`"${name}" is missing, but the sheet has "${header}".`);
  expect(readField(`${name},${header}`, name)).toBe(`<${name}>`);
});

test("unrelated columns are ignored, a blank column is treated as missing, and two spellings are ambiguous", () => {
  const header = "sample,patient_age,parent,Age group,batch,area_type,nuclei_count";
  for (const name of ["patient", "group", "area_mm2", "nuclei"]) expect(readField(header, name)).toBe(null);
  expect(readField("sample,patient,Patient ID", "patient", "patient")).toBe("<Patient ID>");
  expect(() => readField("sample,patient,Subject", "patient", "patient")).toThrow('"patient" is blank, but');
  expect(() => readField("Patient ID,Patient name", "patient")).toThrow('has "Patient ID" and "Patient name"');
});

test.each(["./1.txt", "link.txt", "copy.txt"])("distinct rejects %s as a repeat, unless it is exempt", async (path) => {
  project.write({ "s.csv": `s,file\na,1.txt\nb,2.txt\nc,${path}\n` });
  expect(await project.getPlanError()).toBe(
    `s.csv:4  column "file" has identical content in rows a (1.txt), c (${path}), so the rows are not independent. ` +
      'Correct the paths, or remove the repeated rows. If this is intended, add "file" to param "repeated".',
  );
  expect(await project.getPlanError({ param: ["repeated=file"] })).toBe("(accepted)");
});

test("a uniform column may have a copy of one file in every row, but not a link", async () => {
  expect(await project.write({ "s.csv": "s,file\na,1.txt\nb,copy.txt\n" }).getPlanError()).toBe("(accepted)");
  expect(await project.write({ "s.csv": "s,file\na,1.txt\nb,link.txt\n" }).getPlanError()).toMatch(/identical/);
});

test("distinct ignores settings that only adjust a file, and the order of those that select a part", async () => {
  const source = `import { defineModule, defineType } from ${JSON.stringify(join(REPOSITORY_ROOT, "engine/module/index.ts"))};
import { text } from "./text.ts";
const part = defineType({ name: "part", summary: "", containers: true, adjustmentSettings: ["trim"], read: String });
export default defineModule({ name: "parts", summary: "", inputs: { text: part }, params: {}, outputs: { text }, run: (args) => args });`;
  const getError = (first: string, second: string) =>
    project
      .write({ "part.ts": source, "s.csv": `s,file\na,1.txt${first}\nb,1.txt${second}\n` })
      .getPlanError({ use: ["a=./part.ts"] });
  expect(await getError("", "#Trim=true")).toContain("identical content");
  expect(await getError("#z=1&c=2", "#c=2&trim=true&z=1")).toContain("identical content");
  expect(await getError("#z=1", "#z=2")).toBe("(accepted)");
});

test("the other columns are text, with decimal points, and exclude every spelling of a declared column", () => {
  project.write({ "other.csv": "Sample ID;Image path;patient;dose;note\n001;a.tif;P;1,5;a, b\n002;b.tif;Q;NA;\n" });
  const settings = {
    key: "sample",
    files: ["image"],
    optional: ["patient"],
    synonyms: new Map(),
    paramByColumn: new Map(),
  };
  const columns = openSheet(project.getPath("other.csv"), settings, new Diagnostics()).readOtherColumns();
  expect(Array.from(columns, ([name, fields]) => [name, ...fields.map(({ value }) => value)])).toEqual([
    ["dose", "1.5", "NA"],
    ["note", "a, b", ""],
  ]);
});
