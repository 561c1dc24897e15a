import { expect, test } from "vitest";
import { Project } from "../../support/project.ts";

// These readers import packages lazily, which can break in the bundle while unit tests of the source still pass.
test("the built product reads and writes gating trees and strengths", async () => {
  const project = Project.create(
    `
steps:
  tree: { use: gating-tree, with: { gates: gates.yaml } }
  tissue: { use: simulate-tissue, with: { cells: 60 } }
  still: { use: perturb, with: { mask: $tissue.mask, strength: strength.json } }
  score: { use: compare-masks, with: { reference: $tissue.mask, mask: $still.mask } }
outputs: { gates.yaml: $tree.gates, score.csv: $score.scores }`,
    { "gates.yaml": "types: { T cell: CD3+ }", "strength.json": "0" },
  );
  expect(await project.runAndReadOutputs()).toEqual({
    "gates.yaml": expect.stringContaining("T cell"),
    "score.csv": "f1_matched,f1_paper,area_ratio\n100,100,1\n",
  });
});
