import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { expandScalarStrength } from "../../../modules/data/strength.ts";
import { strength } from "../../../modules/ports/strength.type.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../../support/directories.ts";

const readStrengthText = async (text: string) =>
  strength.read?.(join(createTempDirectory({ "s.json": text }), "s.json"));

test("a number is a scalar strength", () => {
  expect(strength.literal?.parse(0.5)).toMatchObject({ scale: [0.9, 1.1], relative_shift: 0.5, rotation: 5, shear: 5 });
});

test("a strength round-trips through a file", async () => {
  const [path, value] = [
    join(createTempDirectory(), "written"),
    expandScalarStrength(0.4321, { size: 1.07, halo: 1.2 }),
  ];
  await strength.write?.[".json"](value, path);
  expect(await strength.read?.(path)).toEqual(value);
});

test("the paper's constants are valid strengths", async () => {
  const levels = parse(readFileSync(join(REPOSITORY_ROOT, "configs/paper-constants.yaml"), "utf8")).steps.perturb.with
    .strength.pick;
  const strengths = await Promise.all(
    [70, 80, 90, 100].map((level) => readStrengthText(JSON.stringify(levels[level]))),
  );
  expect(strengths.map((parsed) => parsed?.shift)).toEqual([7, 6, 5, 1]);
});

test.each([
  ['{"rotaton": 3}', /s\.json.*Did you mean "rotation"/],
  ['{"scale": [0, 1]}', /scale.* must be >= 0.5/],
  ['{"opening": "disc"}', /octagon/],
  ["80", /must be <= 2.5/],
  ["shift: 3", /s\.json is not JSON/],
])("rejects %s", async (text, message) => {
  await expect(readStrengthText(text)).rejects.toThrow(message);
});
