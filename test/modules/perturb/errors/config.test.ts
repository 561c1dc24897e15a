import { expect, test } from "vitest";
import { Project } from "../../../support/project.ts";

const planSteps = async (pipeline: string, ...config: string[]) => {
  const { problems, steps } = await Project.create("").plan({ pipeline, config });
  expect(problems).toEqual([]);
  return steps;
};

test("robustness searches for no strength by default", async () => {
  const steps = await planSteps("robustness");
  expect([steps.get("assess")?.total, steps.get("calibrate")?.total ?? 0]).toEqual([10, 0]);
});

test.each(["warp", "realistic-errors"])(
  "the config %s calibrates each sample to two levels and to its own F1",
  async (config) => {
    expect((await planSteps("robustness", config)).get("calibrate")?.total).toBe(10 * 3);
  },
);

test("the config realistic-errors calibrates each sample of error-study to four levels", async () => {
  expect((await planSteps("error-study", "realistic-errors")).get("calibrate")?.total).toBe(2 * 4);
});
