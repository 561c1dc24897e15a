import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { parseGates } from "../../modules/io/gates/parse-gates.ts";
import { applyOverrides, formatCommandLine } from "../../viewer/server/command-line.ts";
import { findUsablePath, getFileVersion, saveFile } from "../../viewer/server/edits/save-file.ts";
import { setSheetField } from "../../viewer/server/edits/sheet-column.ts";
import { listThresholdSettings, updateThresholds } from "../../viewer/server/edits/update-thresholds.ts";
import { createTempDirectory } from "../support/directories.ts";

describe("saveFile", () => {
  const writeText = (text) => (path) => writeFileSync(path, text);

  test("writes through a link, and keeps the file's mode", async () => {
    const directory = createTempDirectory({ "real.yaml": "old" });
    const [real, link] = [join(directory, "real.yaml"), join(directory, "link.yaml")];
    chmodSync(real, 0o640);
    symlinkSync(real, link);
    await saveFile(link, getFileVersion(link), writeText("new"));
    expect([readFileSync(real, "utf8"), statSync(real).mode & 0o777, lstatSync(link).isSymbolicLink()]).toEqual([
      "new",
      0o640,
      true,
    ]);
  });

  test("keeps a file that was created or modified before or during the save, and leaves no temporary file", async () => {
    const directory = createTempDirectory();
    const path = join(directory, "a.csv");
    const absentVersion = getFileVersion(path);
    writeFileSync(path, "theirs");
    await expect(saveFile(path, absentVersion, writeText("ours"))).rejects.toThrow("changed on disk");
    const writeDuringEdit = (temporaryPath) => [
      writeFileSync(temporaryPath, "ours"),
      writeFileSync(path, "theirs again"),
    ];
    await expect(saveFile(path, getFileVersion(path), writeDuringEdit)).rejects.toThrow("changed on disk");
    expect([readFileSync(path, "utf8"), readdirSync(directory)]).toEqual(["theirs again", ["a.csv"]]);
  });

  test("is given a new name instead of an unrelated file's", async () => {
    const directory = createTempDirectory({ "a.csv": "", "a-2.csv": "" });
    expect(await findUsablePath(join(directory, "a.csv"), () => false)).toBe(join(directory, "a-3.csv"));
  });
});

describe("updateThresholds", () => {
  const TREE = "# Header\ntypes:\n    T:   { rule: CD3+, types: { CD8 T: CD8+ } }   # aligned\n";

  test("changes only the entry whose value changed", () => {
    const text = `${TREE}\n# Set by eye\nthresholds:\n  CD3: 1.50 # valley\n  CD8: { T: 4 } # in T cells\n# Footer\n`;
    const settings = [
      { marker: "CD3", value: 1.5 },
      { marker: "CD8", parent: "T", value: 6.5 },
    ];
    expect(updateThresholds(text, settings, "Unknown")).toBe(text.replace("T: 4", "T: 6.5"));
    expect(updateThresholds(text.replaceAll("\n", "\r\n"), settings, "Unknown")).toBe(
      text.replace("T: 4", "T: 6.5").replaceAll("\n", "\r\n"),
    );
  });

  test.each([
    ["no thresholds", TREE],
    ["no final line break", TREE.trimEnd()],
    ["an empty section", `${TREE}thresholds: # none yet\n`],
    [
      "entries to remove",
      `thresholds:\n  # why\n  CD8: 2 # because\n${TREE}sample_thresholds:\n  CD8: { b: 1 } # dim\n`,
    ],
    ["flow style", "{ types: { T: { rule: CD3+, types: { CD8 T: CD8+ } } } } # flow\n"],
    ["document markers", `---\n${TREE}...\n`],
  ])("writes exactly the settings, and keeps every comment, in a file with %s", (_, text) => {
    const samples = ["001", "a: #b", "null"].map((sample, value) => ({ marker: "CD3", sample, value }));
    for (const settings of [[], [{ marker: "CD3", value: -1e-7 }, ...samples]]) {
      const updated = updateThresholds(text, settings, "Unknown");
      expect(listThresholdSettings(parseGates(parse(updated, { schema: "failsafe", mapAsMap: true })))).toEqual(
        settings,
      );
      for (const [comment] of text.matchAll(/# [\w ]+/g)) expect(updated).toContain(comment);
    }
  });
});

test.each([
  ["sample,image\n001,a.tif\nb,b.tif\n", "sample,image,exclude\n001,a.tif,x.geojson\nb,b.tif,\n"],
  [
    '\ufeffCohort 1;;\r\nSample;image;note\r\nb;b.tif;"1;5"\r\n001;a.tif;1,5\r\n',
    '\ufeffCohort 1;;\r\nSample;image;note;exclude\r\nb;b.tif;"1;5";\r\n001;a.tif;1,5;x.geojson\r\n',
  ],
  ["sample\tExclude\timage\n001\told.json\ta.tif", "sample\tExclude\timage\n001\tx.geojson\ta.tif"],
])("setSheetField keeps the rest of the sheet %j", async (text, expected) => {
  const path = join(createTempDirectory({ "samples.csv": text }), "samples.csv");
  await setSheetField(path, "sample", "001", "exclude", "x.geojson");
  expect(readFileSync(path, "utf8")).toBe(expected);
  await expect(setSheetField(path, "sample", "1", "exclude", "x")).rejects.toThrow('no row for sample "1"');
});

test("the command line replaces an overridden param, and quotes a path for YAML and the shell", () => {
  const options = { pipeline: "robustness", param: ["gates=old.csv", "f1=[70]"], out: "my results" };
  expect(formatCommandLine(applyOverrides(options, [{ option: "param", name: "gates", path: "a #1/g.yaml" }]))).toBe(
    `segflow run robustness --param 'f1=[70]' --param 'gates="a #1/g.yaml"' --out 'my results'`,
  );
});
