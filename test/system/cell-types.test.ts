import { expect, it } from "vitest";
import { apply } from "../../engine/run/apply.ts";
import { keyedLike, numbersNamed, takeRows, textColumn } from "../../modules/data/table.ts";
import phenotype from "../../modules/phenotype/phenotype.module.ts";
import { getTexts } from "../modules/phenotype/tissue.ts";
import { readTnbcCohort, scoreTnbcLabels, selectHalf } from "../support/tnbc.ts";

it("agrees with the published types of breast cancer patients, and better with 300 examples", async () => {
  const { cells: allCells, gates } = await readTnbcCohort();
  const cells = selectHalf(allCells, 1);
  const score = async (otherArguments: object) =>
    scoreTnbcLabels(cells, getTexts((await apply(phenotype, { cells, gates, ...otherArguments })).labels, "label"));
  const { macroF1, accuracy } = await score({});
  expect(macroF1).toBeGreaterThanOrEqual(0.75);
  expect(accuracy).toBeGreaterThanOrEqual(0.8);

  const selected = takeRows(
    cells,
    Array.from({ length: 300 }, (_, index) => Math.floor((index * cells.rows) / 300)),
  );
  const examples = keyedLike(selected, [textColumn("label", getTexts(selected, "expected"))]);
  expect((await score({ examples })).macroF1).toBeGreaterThan(macroF1 + 0.03);
});

it("does not call cells without CD31 endothelial because they resemble endothelium in other markers", async () => {
  const { cells: allCells, gates } = await readTnbcCohort();
  const cells = selectHalf(allCells, 0);
  const labels = getTexts((await apply(phenotype, { cells, gates })).labels, "label");
  const values = numbersNamed(cells, "CD31");
  const floor = values.reduce((least, value) => Math.min(least, value));
  const endothelialValues = values.filter((_, row) => labels[row] === "Endothelial");
  expect(endothelialValues.length).toBeGreaterThan(300);
  expect(endothelialValues.filter((value) => value === floor).length / endothelialValues.length).toBeLessThan(0.1);
});
