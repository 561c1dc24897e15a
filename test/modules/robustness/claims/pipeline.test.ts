import { expect, test } from "vitest";
import { tableRecords } from "../../../../modules/data/table.ts";
import { readTable } from "../../../../modules/ports/table.type.ts";
import { Project } from "../../../support/project.ts";

const FAST_PARAMS = ["f1=[]", "replicates=4", "stability=false", "remedies=false", "nucleus_diameter=9"];
const createOptions = (...param) => ({ pipeline: "robustness", param: [...FAST_PARAMS, ...param] });
const project = Project.create("");

test("on the simulated cohort, true effects hold and the spillover artifact is fragile", async () => {
  const outputs = await project.runAndReadOutputs(createOptions());
  const verdicts = tableRecords(await readTable(project.getPath("results/tables/verdicts.csv")));
  expect(Object.fromEntries(verdicts.map(({ claim, verdict }) => [claim, verdict]))).toEqual({
    "Responders have more CD8 T cells": "holds",
    "T cells gather beside B cells": "holds",
    "Tumour cells divide more than immune cells": "holds",
    "T cells carry more CD20 than macrophages do": "fragile",
    "Macrophages are denser in responders": "not shown",
    "Patient R1 has over 8% CD8 T cells": "holds",
    "Patient N4 has over 8% CD8 T cells": "fragile",
  });
  expect(verdicts[3]).toMatchObject({ causes: expect.stringContaining("spillover"), segmentation: "spillover" });
  expect(outputs["verdict.txt"]).toMatch(/FRAGILE +T cells carry more CD20[\s\S]*This cohort is simulated/);
  expect(outputs["report.html"]).toContain("No bright");
});

test("changing the claims reruns no image step, and claim names are escaped in HTML", async () => {
  project.write({ "claims.yaml": 'claims:\n  "<b>&": { patient: N1, share: CD3+ CD68+, above: 50% }\n' });
  const executedSteps = await project.runAndCountTasks(createOptions("claims=claims.yaml"));
  expect(Object.keys(executedSteps).sort()).toEqual([
    "claims",
    "figure",
    "neighborhoods",
    "report",
    "tissue",
    "verdicts",
  ]);
  expect(project.read("results/verdict.txt")).toMatch(/CONTRADICTED +<b>&/);
  expect(project.read("results/report.html")).toContain('<h3 id="claim-1">&#60;b&#62;&#38;</h3>');
});

test("with no claims, the report covers the percentage of each type", async () => {
  await project.write({ "claims.yaml": "claims:\n" }).runAndCountTasks(createOptions("claims=claims.yaml"));
  expect(project.read("results/verdict.txt")).toMatch(/No claims were given[\s\S]*STEADY +Tumour/);
});
