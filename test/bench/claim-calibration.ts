// Prints the percentage of simulated cohorts in which each kind of claim has p < 0.05, beside that of its plain test.
// With an EFFECT of 1, every claim is false.
// Usage: node test/bench/claim-calibration.ts [COHORT_COUNT] [EFFECT] [PART_OF_CLAIM_NAME]

import type { Claims } from "../../modules/data/claims.ts";
import { parseClaims } from "../../modules/io/parse-claims.ts";
import type { ClaimResult } from "../../modules/robustness/claims/test-claims.ts";
import { evaluateClaimsByName, SIMULATED_SHARES, simulateSpatialCohort } from "../support/spatial-cohort.ts";

const [cohortCount = 300, effect = 1] = process.argv.slice(2, 4).map(Number);
const nameFilter = process.argv[4] ?? "";
const GROUP_SIZES = [
  [3, 3],
  [4, 4],
  [4, 16],
  [20, 20],
];
const CELL_COUNT = 400;
const RADIUS = "20 px";

const createClaims = (createTypeClaims: (type: string) => object, otherClaims = {}): Claims => {
  const entries = Object.keys(SIMULATED_SHARES).flatMap((type) =>
    Object.entries(createTypeClaims(type)).map(([name, claim]) => [`${name} | ${type}`, claim]),
  );
  const selected = [...entries, ...Object.entries(otherClaims)].filter(([name]) => name.includes(nameFilter));
  const claims = Object.fromEntries([...Map.groupBy(selected, ([name]) => name.split("|")[0]).values()].flat());
  return parseClaims({ radius: RADIUS, claims });
};

/** These claims are false only if labels are independent of position. */
const COHORT_CLAIMS = createClaims((type) => ({
  "Contact with itself": { contact: [type, type] },
  "Contact with itself, group a": { contact: [type, type], in: "a" },
  "Contact with Stroma": { avoid: [type, "Stroma"] },
  "Marker, between types": { marker: "N", higher_in: type, than: "Stroma" },
  ...(type !== "20%" && { "Distance, between types": { distance: type, to: "20%", closer_than: "Stroma" } }),
}));
const GROUP_CLAIMS = createClaims(
  (type) => ({
    Share: { share: type, higher_in: "a" },
    "Share, adjusted": { share: type, higher_in: "a", adjust_for: ["age", "site"] },
    Density: { density: type, higher_in: "a" },
    "Marker, between groups": { marker: "M", of: type, higher_in: "a" },
    "Contact, between groups": { contact: [type, "20%"], higher_in: "a" },
    "Distance, between groups": { distance: type, to: "Stroma", higher_in: "a" },
    "Survival, by share": { share: type, survival: "shorter" },
  }),
  {
    "Survival, by group | ": { survival: "shorter", in: "a" },
    "Survival, adjusted | ": { survival: "shorter", in: "a", adjust_for: "age" },
    "Neighborhood | 20%": { neighborhood: "20%", higher_in: "a" },
  },
);

function formatRates(results: readonly ClaimResult[]): string {
  const tested = results.filter((result) => result.tested);
  if (tested.length < cohortCount / 5) return "";
  const formatRate = (column: "p" | "p_plain") =>
    ((100 * tested.filter((result) => result[column] < 0.05).length) / tested.length).toFixed(1);
  return `${formatRate("p")} (${formatRate("p_plain")})`;
}

console.log(`| Claim | Type | ${GROUP_SIZES.map((sizes) => sizes.join(" + ")).join(" | ")} |`);
for (const [claims, clustering] of [
  [COHORT_CLAIMS, effect === 1 ? 1 : 3],
  [GROUP_CLAIMS, 3],
] as const) {
  if (claims.claims.length === 0) continue;
  const runs = GROUP_SIZES.map((groupSizes) =>
    Array.from({ length: cohortCount }, (_, seed) => {
      const inputs = simulateSpatialCohort({
        seed: [seed, ...groupSizes],
        groupSizes,
        cellCount: CELL_COUNT,
        clustering,
        effect,
      });
      return evaluateClaimsByName(claims, inputs);
    }),
  );
  for (const { name } of claims.claims)
    console.log(
      `| ${name} | ${runs.map((results) => formatRates(results.map((result) => result[name]))).join(" | ")} |`,
    );
}
