import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { imageFromPlanes } from "../../../../modules/data/image.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import { StudyDesign } from "../../../../modules/robustness/claims/study-design.ts";
import describeSample from "../../../../modules/robustness/cohort/describe-sample.module.ts";

/** Creates a design with one sample for each index of the arrays in `columns`. */
function createDesign(columns: Record<string, string[]>): StudyDesign {
  const records = Object.values(columns)[0].map((_, row) => ({
    sample: `s${row}`,
    ...Object.fromEntries(Object.entries(columns).map(([name, values]) => [name, values[row]])),
  }));
  return new StudyDesign({ rows: 0, columns: [] }, tableFromRecords(records));
}

test.each([
  ["group", "A", "a"],
  ["group", "non-responder", "Non responder"],
  ["group", "non-responder", "non\u2013responder"],
  ["group", "non responder", "non.responder."],
  ["patient", "P1", "P 1"],
  ["patient", "P1", "P1\u200b"],
  ["sample", "ROI_1", "roi1"],
])("two spellings of one %s are rejected: %j and %j", (column, first, second) => {
  expect(() => createDesign({ [column]: [first, second] })).toThrow(
    new RegExp(`"${column}" column has "${first}" \\(.+\\) and "${second}" \\(.+\\), which differ only`),
  );
});

test("signs and the separators of numbers distinguish names, and a no-break space equals a space", () => {
  const group = ["ER+", "ER-", "ER", "1-12", "11-2", "-1", "1", "01", "ER-/PR-", "ER/PR-", "no drug"];
  expect(createDesign({ group: [...group, "no\u00a0drug"] }).groups).toEqual(group);
});

test("a placeholder for a missing patient does not pool samples", () => {
  expect(() => createDesign({ patient: ["P1", "NA", "NA"] })).toThrow('Sample "s1" has no patient');
  expect(createDesign({ patient: ["#N/A", "#N/A"] }).unit).toBe("sample");
});

test("samples outside a claim's groups are named, and rejected if they are probably mistakes", () => {
  const describeThirdGroup = (groups: string[], patient = ["a", "b", "c"]) =>
    createDesign({ group: groups, patient }).describeExcludedSamples(groups.slice(0, 2));
  expect(describeThirdGroup(["A", "B", "A"])).toEqual([]);
  expect(describeThirdGroup(["A", "B", ""])).toEqual(["Left out: s2 in no group."]);
  for (const groups of [
    ["Stage I", "Stage III", "Stage II"],
    ["GroupA", "GroupB", "GroupC"],
    ["typical", "normal", "atypical"],
  ])
    expect(describeThirdGroup(groups)).toEqual([`Left out: s2 in group ${groups[2]}.`]);
  for (const misspelling of ["responders", "Respnder", "repsonder"])
    expect(() => describeThirdGroup(["responder", "control", misspelling])).toThrow('misspelling of "responder"');
  expect(() => describeThirdGroup(["A", "B", ""], ["a", "b", "b"])).toThrow(/blank for s2, but not for other samples/);
});

test("areas must be stated for all samples or for none", async () => {
  const image = imageFromPlanes({ width: 10, height: 10, channels: ["DNA"], pixelSize: 100 }, [new Uint8Array(100)]);
  const getAreas = async (...areas: (number | undefined)[]) => {
    const results = await Promise.all(areas.map((area_mm2) => apply(describeSample, { image, area_mm2 })));
    const sheet = tableFromRecords(
      results.map(({ sample }, index) => ({ sample: `s${index}`, ...tableRecords(sample)[0] })),
    );
    return [...new StudyDesign(sheet, sheet).getAreas()];
  };
  expect([await getAreas(0.5, 0.25), await getAreas(undefined, undefined)]).toEqual([
    [0.5, 0.25],
    [1, 1],
  ]);
  await expect(getAreas(0.5, undefined)).rejects.toThrow(/"area_mm2" column is blank for .*s1/);
});
