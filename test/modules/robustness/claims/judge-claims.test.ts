import * as fc from "fast-check";
import { expect, test } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { tableFromRecords, tableRecords } from "../../../../modules/data/table.ts";
import judgeClaims from "../../../../modules/robustness/claims/judge-claims.module.ts";

const HOLDS = {
  ...{ claim: "it", kind: "groups", estimate: 10, standard_error: 3, low: 4, high: 16, boundary: 0, direction: 1 },
  ...{ alpha: 0.05, correction: "holm", p: 0.004, p_adjusted: 0.01, tested: 1, agrees: 1, significant: 1, holds: 1 },
  ...{ spillover: "absent", leak_needed: 3, without_spillover: 10, spillover_note: "" },
  ...{ staining_explains: 0, staining_note: "", scale: "%", finding: "", shortage: "", note: "" },
};
const UNADJUSTED_ONLY = { p_adjusted: 0.2, holds: 0 };
const NOT_SIGNIFICANT = { p: 0.06, p_adjusted: 0.2, significant: 0, holds: 0 };
const NO_EFFECT = { ...NOT_SIGNIFICANT, estimate: 0.5, p: 0.9, p_adjusted: 1 };
const SPILLOVER = { spillover: "present", leak_needed: 0.9, without_spillover: 1, spillover_note: "A note." };

/** Returns 10 replicates whose estimates alternate `spread` below and above `mean`. */
const createReplicates = (mean: number, spread = 0.5) =>
  Array.from({ length: 10 }, (_, index) => ({ claim: "it", estimate: mean + (index % 2 ? spread : -spread) }));

async function judge(overrides: object, own?: ReturnType<typeof createReplicates>, options = {}) {
  const tables = { reference: tableFromRecords([{ ...HOLDS, ...overrides }]), own: own && tableFromRecords(own) };
  return tableRecords((await apply(judgeClaims, { ...tables, ...options })).verdicts)[0];
}

test("an effect that errors only shrink a little holds, and both p-values are labeled", async () => {
  const verdict = await judge({}, createReplicates(8));
  expect(verdict).toMatchObject({
    verdict: "holds",
    effect: "shown",
    segmentation: "robust",
    share_holding: 1,
    shift: -2,
  });
  expect(verdict.spread).toBeCloseTo(Math.sqrt(2.5 / 9));
  expect(verdict.effect_reason).toBe("It is significant (raw p = 0.004, Holm-adjusted p = 0.01).");
  expect(verdict.segmentation_reason).toMatch(/remained in 10 of 10 replicates.*shrink the effect by 20%/);
});

test("the second answer does not depend on any p-value", async () => {
  const outcomes = [UNADJUSTED_ONLY, NOT_SIGNIFICANT];
  const arbitraries = [
    fc.integer({ min: -10, max: 20 }),
    fc.integer({ min: -10, max: 20 }),
    fc.nat(8),
    fc.boolean(),
  ] as const;
  const property = fc.asyncProperty(...arbitraries, async (estimate, mean, spread, hasSpillover) => {
    const common = { estimate, ...(hasSpillover && SPILLOVER) };
    const { segmentation, segmentation_reason, causes } = await judge(common, createReplicates(mean, spread));
    for (const outcome of outcomes)
      expect(await judge({ ...common, ...outcome }, createReplicates(mean, spread))).toMatchObject({
        segmentation,
        segmentation_reason,
        causes,
      });
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("borderline significance is not blamed on segmentation", async () => {
  const borderline = { standard_error: 4.9, low: 0.01, p: 0.049, p_adjusted: 0.049 };
  for (const mean of [9, 11])
    expect(await judge(borderline, createReplicates(mean))).toMatchObject({ verdict: "holds", causes: "" });
  const adjusted = await judge(UNADJUSTED_ONLY, createReplicates(10));
  expect(adjusted).toMatchObject({ verdict: "not shown", effect: "unadjusted only", segmentation: "robust" });
  expect(adjusted.reason).toContain("raw p = 0.004, Holm-adjusted p = 0.2");
});

test("a claim is fragile if errors remove most of the effect, or enlarge it by half, in either direction", async () => {
  expect(await judge({}, createReplicates(3))).toMatchObject({
    verdict: "fragile",
    segmentation: "sensitive",
    causes: "breaks",
  });
  expect(await judge({}, createReplicates(10, 7))).toMatchObject({ verdict: "fragile", causes: "breaks" });
  expect(await judge({}, createReplicates(16))).toMatchObject({ verdict: "fragile", causes: "inflated" });
  expect(await judge({ measure: "marker" }, createReplicates(16))).toMatchObject({ verdict: "holds" });
  const decreasing = { direction: -1, estimate: -10 };
  expect((await judge(decreasing, createReplicates(-16))).reason).toContain("enlarge the effect by 60%");
  expect(await judge(decreasing, createReplicates(-7.5))).toMatchObject({ verdict: "holds" });
});

test("spillover is fragile at any p-value, and without replicates", async () => {
  for (const outcome of [{}, UNADJUSTED_ONLY, NOT_SIGNIFICANT])
    for (const own of [createReplicates(10), undefined])
      expect(await judge({ ...SPILLOVER, ...outcome }, own)).toMatchObject({
        verdict: "fragile",
        segmentation: "spillover",
        causes: "spillover",
      });
  expect(await judge(SPILLOVER, createReplicates(10), { most_leak: 0.8 })).toMatchObject({ verdict: "holds" });
  expect(await judge({ ...SPILLOVER, spillover: "possible" })).toMatchObject({
    verdict: "fragile",
    segmentation: "unclear",
  });
});

test("without replicates, the second answer says what was not tested", async () => {
  expect(await judge({})).toMatchObject({
    ...{ verdict: "holds", segmentation: "not tested", range_low: Number.NaN },
    segmentation_reason: expect.stringContaining("Without images and masks"),
  });
});

test("an absent effect may be hidden only by errors larger than the sampling error", async () => {
  expect(await judge(NO_EFFECT, createReplicates(1))).toMatchObject({ verdict: "not shown", segmentation: "robust" });
  expect(await judge(NO_EFFECT, createReplicates(6))).toMatchObject({ segmentation: "may hide", causes: "created" });
  expect(await judge(NO_EFFECT, createReplicates(-6))).toMatchObject({ segmentation: "may hide", causes: "hidden" });
  const opposite = { direction: -1, agrees: 0, significant: 0, holds: 0 };
  expect(await judge(opposite, createReplicates(10))).toMatchObject({
    verdict: "contradicted",
    segmentation: "robust",
  });
  expect(await judge({ ...opposite, ...SPILLOVER }, createReplicates(10))).toMatchObject({ segmentation: "may hide" });
});

test("a failed gate is not tested, and a staining difference never holds; each is named", async () => {
  const failed = { tested: 0, holds: 0, significant: 0, estimate: Number.NaN, shortage: "the gate of CD45 is not set" };
  expect(await judge(failed, createReplicates(1))).toMatchObject({
    ...{ verdict: "not tested", segmentation: "not tested" },
    effect_reason: expect.stringContaining("CD45"),
  });
  const stained = { staining_explains: 1, holds: 0, significant: 0, staining_note: "A is 2 times as bright." };
  expect(await judge(stained, createReplicates(10))).toMatchObject({
    ...{ verdict: "not shown", effect: "confounded" },
    effect_reason: expect.stringContaining("2 times as bright"),
  });
});

test("fixed levels give breaks_at, and the nearest one stands in for missing own replicates", async () => {
  const rows = Object.entries({ 70: 2, 80: 8, 90: 9 }).flatMap(([f1, mean]) =>
    createReplicates(mean).map((row) => ({ ...row, f1: +f1 })),
  );
  const replicates = tableFromRecords(rows);
  expect(await judge({}, undefined, { replicates })).toMatchObject({ verdict: "holds", f1: 80, breaks_at: 70 });
  expect(await judge({}, undefined, { replicates, own_f1: 72 })).toMatchObject({ verdict: "fragile", f1: 70 });
  expect(await judge({}, createReplicates(9), { replicates, own_f1: 72 })).toMatchObject({
    verdict: "holds",
    breaks_at: 70,
  });
});

test("a cutoff is fragile if errors cross it, and a wide confidence interval is only a caveat", async () => {
  const cutoff = { kind: "cutoff", boundary: 9, p: Number.NaN, p_adjusted: Number.NaN };
  expect(await judge(cutoff, createReplicates(10, 0.1))).toMatchObject({
    verdict: "holds",
    reason: expect.stringContaining("either side"),
  });
  expect(await judge(cutoff, createReplicates(9.2))).toMatchObject({ verdict: "fragile", causes: "breaks" });
});
