import { expect, test } from "vitest";
import { parseClaims } from "../../modules/io/parse-claims.ts";
import { evaluateClaimsByName } from "../support/spatial-cohort.ts";
import { readTnbcCohort, TNBC_RADIUS } from "../support/tnbc-cohort.ts";

test("the published findings of tnbc-cohort have SciPy's p-values", async () => {
  const claims = parseClaims({
    radius: TNBC_RADIUS,
    types: { Immune: { except: ["Tumour", "Mesenchymal", "Endothelial", "Other"] } },
    claims: {
      contact: { contact: ["Tumour", "Immune"], higher_in: "mixed" },
      distance: { distance: "Immune", to: "Tumour", higher_in: "compartmentalized" },
      survival: { survival: "longer", in: "compartmentalized" },
    },
  });
  const results = Object.values(evaluateClaimsByName(claims, await readTnbcCohort()));
  expect(results.map(({ holds, test, p }) => [holds, test, Number(p.toPrecision(2))])).toEqual([
    [1, "Welch's t-test", 2.4e-5],
    [1, "Welch's t-test", 0.001],
    [1, "log-rank test", 0.017],
  ]);
});
