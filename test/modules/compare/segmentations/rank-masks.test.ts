import { expect, test } from "vitest";
import { rankMasks } from "../../../../modules/compare/segmentations/rank-masks.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import { listSegmentationFindings } from "../../../../modules/reports/segmentations/findings.ts";
import { SegmentationResults } from "../../../../modules/reports/segmentations/results.ts";

const DEFAULT_EVIDENCE = {
  correct: [16],
  nuclei: 20,
  no_signal: 0,
  no_stain: 0,
  cells: 30,
  contrast: 0.2,
  fit: 0.2,
  outside: 0.1,
};

/**
 * Returns the tables for `masks`, which maps each name to its differences from `DEFAULT_EVIDENCE`. Each of 8 units has
 * the same counts, except that `correct` cycles through its values. A unit is a region, or a sample if `unit` says so.
 */
function createTables(masks, accuracy?, unit = "region") {
  const entries = Object.entries<object>(masks).map(([segmentation, values]) => ({
    segmentation,
    ...DEFAULT_EVIDENCE,
    ...values,
  }));
  const rows = entries.flatMap(({ correct, contrast, ...values }) =>
    Array.from({ length: 8 }, (_, index) => ({
      ...values,
      sample: unit === "sample" ? index : 0,
      correct: correct[index % correct.length],
      outline_stain: 1 + contrast,
      nearby_stain: 1,
    })),
  );
  return rankMasks(tableFromRecords(rows), tableFromRecords(rows), accuracy);
}

function formatFindings(masks, f1s?, extraTables = {}) {
  const accuracy =
    f1s &&
    tableFromRecords(
      Object.entries<number[]>(f1s).flatMap(([segmentation, values]) =>
        values.map((mean_f1, sample) => ({ segmentation, sample, mean_f1 })),
      ),
    );
  const tables = { ...createTables(masks, accuracy), ...(accuracy && { accuracy }), ...extraTables };
  return listSegmentationFindings(
    new SegmentationResults(new Map(Object.entries(tables)), { graph: [] } as never),
  ).join("\n");
}

const CLEAR_LEAD = { a: {}, b: { correct: [10] } };

test.each([
  [
    "a nuclear lead",
    { b: { correct: [10] }, a: {} },
    /^Use a\. It has 128 of 160 .* Against b, it has the higher nuclear/,
  ],
  ["a better fit from shredding", { a: {}, b: { correct: [9], cells: 90, fit: 0.4 } }, /^Use a\./],
  ["a better fit from empty cells", { a: {}, b: { no_signal: 8, no_stain: 8, cells: 38, fit: 0.24 } }, /^Use a\./],
  ["better outlines", { a: { fit: 0.1 }, b: {} }, /^Use b\..* outlines follow the stains better/],
  ["a small lead", { a: {}, b: { correct: [16, 15] } }, /^We can't tell .* a and b, the difference is too small/],
  ["a variable lead", { a: {}, b: { correct: [20, 8] } }, /^We can't tell .* varies too much/],
  ["a lead with worse outlines", { a: { correct: [19], contrast: 0.1 }, b: {} }, /^We can't tell .* measures conflict/],
  ["a mask of nuclei", { a: { correct: [19], contrast: 0.3, outside: 0.6 }, b: {} }, /^We can't tell .* conflict/],
  ["cells with only membrane stain", { a: {}, b: { no_signal: 4 } }, /^We can't tell .* may be real/],
  ["two poor masks", { a: { correct: [6] }, b: { correct: [1] } }, /^We can't tell .* both agree poorly/],
  [
    "few nuclei",
    { a: { nuclei: 5, correct: [5] }, b: { nuclei: 5, correct: [0] } },
    /^We can't tell .* images have 40/,
  ],
  [
    "no nuclei",
    { a: { nuclei: 0, correct: [0] }, b: { nuclei: 0, correct: [0], fit: 0.9 } },
    /^We can't tell .* role "nuclear"/,
  ],
  ["a tie at the top", { a: {}, b: {}, c: { correct: [9] } }, /^We can't tell .* a is better than c\./],
  ["one mask", { a: {} }, /^Only a was given/],
])("reports the verdict for %s", (_, masks, verdict) => {
  expect(formatFindings(masks)).toMatch(verdict);
});

test("masks that cannot be distinguished have the same rank", () => {
  const { ranking } = createTables({ c: { correct: [9] }, a: {}, b: { correct: [16, 15] } });
  expect(tableRecords(ranking).map(({ segmentation, rank }) => `${segmentation}${rank}`)).toEqual(["a1", "b1", "c3"]);
});

test.each(["region", "sample"])("with equal denominators, the margin is that of a paired t-test by %s", (unit) => {
  const [{ nuclear_lead, margin }] = tableRecords(
    createTables({ a: {}, b: { correct: [20, 8] } }, undefined, unit).comparisons,
  );
  expect(nuclear_lead).toBeCloseTo(0.1, 12);
  // The differences are 0.1 ± 0.3, and the 97.5th percentile of t with 7 degrees of freedom is 2.365.
  expect(margin).toBeCloseTo((2.365 * 0.3) / Math.sqrt(7), 2);
});

test("the reference takes precedence over the images, and the report notes the difference", () => {
  expect(formatFindings(CLEAR_LEAD, { a: [40], b: [60] })).toMatch(/^Use b\..*\n.*images alone, a would come first/);
  expect(formatFindings(CLEAR_LEAD, { a: [90, 10, 10], b: [20, 20, 20] })).toMatch(/^No mask is best in most samples/);
});

test("an F1 difference is significant with a large reference, but not with a small one", () => {
  const formatForReferenceSize = (reference_cells) => {
    const accuracy = tableFromRecords([{ segmentation: "a", reference_cells }]);
    return formatFindings(CLEAR_LEAD, { a: [25], b: [22] }, { accuracy });
  };
  expect(formatForReferenceSize(150)).toMatch(/^We can't tell .* too close to call/);
  expect(formatForReferenceSize(5000)).toMatch(/^Use a/);
});

test("a claim that depends on the mask is listed, and an untested claim is not reported as failing", () => {
  const rows = [
    ["X", "a", 1, 1],
    ["X", "b", 1, 0],
    ["Y", "a", 0, 0],
    ["Y", "b", 0, 0],
    ["Z", "a", 1, 1],
    ["Z", "b", 0, 0],
  ];
  const claims = tableFromRecords(
    rows.map(([claim, segmentation, tested, holds]) => ({ claim, segmentation, tested, holds })),
  );
  const text = formatFindings(CLEAR_LEAD, undefined, { claims });
  expect(text).toContain(
    "Of 2 tested claims, the choice of mask decides 2. Shown by every mask: 0. By none: 0.\n1 claim could not be tested.",
  );
  expect(text).toContain('"X" is shown by a, but not by b.');
  expect(text).toContain('"Z" is shown by a, but not by b.');
});
