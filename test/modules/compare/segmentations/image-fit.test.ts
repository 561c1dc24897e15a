import { describe, expect, test } from "vitest";
import { serial } from "../../../../engine/module/index.ts";
import { apply } from "../../../../engine/run/apply.ts";
import { computeImageFits } from "../../../../modules/compare/segmentations/image-fit.ts";
import { IDENTITY_ERROR_MODEL } from "../../../../modules/data/error-model.ts";
import { imageFromPlanes } from "../../../../modules/data/image.ts";
import { matchPanel } from "../../../../modules/data/panel-match.ts";
import { erodeCells } from "../../../../modules/masks/cell-parts.ts";
import { mean } from "../../../../modules/numerics/statistics.ts";
import { SimulatedSegmenter } from "../../../../modules/perturb/errors/simulated-segmenter.ts";
import { growNuclei } from "../../../../modules/segment/baselines/grow-nuclei.ts";
import simulateColon from "../../../../modules/simulate/simulate-colon.module.ts";
import simulateTissue from "../../../../modules/simulate/simulate-tissue.module.ts";
import { createTissueMask, decodeMask, generateMask, mapLabels } from "../../masks/fixtures.ts";

describe.each([
  ["liver", () => apply(simulateTissue, { cells: 300, channels: 12, seed: 11 })],
  ["colon", () => apply(simulateColon, { cells: 250, seed: 12 })],
])("in simulated %s", (_, simulate) => {
  test("the true mask fits better than dilated, eroded, merged, split and shifted ones", async () => {
    const { image, panel, mask: truth } = await simulate();
    const segmenter = new SimulatedSegmenter(truth, serial);
    const segmentWithErrors = (errors) => segmenter.segment({ ...IDENTITY_ERROR_MODEL, ...errors }, 0);
    const masks = {
      truth,
      dilated: growNuclei(truth, 2),
      stronglyDilated: growNuclei(truth, 6),
      eroded: erodeCells(truth, 1),
      stronglyEroded: erodeCells(truth, 3),
      merged: segmentWithErrors({ merge: 0.2 }),
      split: segmentWithErrors({ split: 0.5 }),
      missed: segmentWithErrors({ miss: 0.2 }),
      shifted: segmentWithErrors({ boundary: 0.3, size: 1.1 }),
      grid: generateMask(truth.width, truth.height, (x, y) => 1 + (x >> 3) + 1000 * (y >> 3)),
    };
    const markers = matchPanel(image, panel).flatMap(({ role, index }) => (role === "marker" ? index : []));
    const fits = computeImageFits(image, markers, Object.values(masks));
    const [fit, outside] = ["fit", "outside"].map((measure) =>
      Object.fromEntries(
        Object.keys(masks).map((name, maskIndex) => [
          name,
          mean(fits.map((channelFits) => channelFits[maskIndex][measure])),
        ]),
      ),
    );
    for (const name of Object.keys(masks).slice(1)) expect(fit[name], name).toBeLessThan(fit.truth);
    expect(fit.stronglyDilated).toBeLessThan(fit.dilated);
    expect(fit.stronglyEroded).toBeLessThan(fit.eroded);
    expect(Math.abs(fit.grid)).toBeLessThan(0.05);
    // Ranking by `outside` alone would select the largest mask.
    expect(outside.stronglyDilated).toBeLessThan(outside.truth);
  });
});

test("uniformly stained cells fit perfectly, a removed cell's stain counts as outside, and a blank channel has no score", () => {
  const mask = createTissueMask(10, () => 8);
  const stain = decodeMask(mask).map((label) => (label % 2) * 100);
  const image = imageFromPlanes({ width: 100, height: 100, channels: ["a", "b"] }, [stain, new Uint8Array(10_000)]);
  const dropped = mask.labels.find((label) => label % 2);
  const [[exact, partial], [blank]] = computeImageFits(
    image,
    [0, 1],
    [mask, mapLabels(mask, (label) => (label === dropped ? 0 : label))],
  );
  expect(exact.fit).toBeCloseTo(1, 2);
  expect(exact.outside).toBe(0);
  const area = decodeMask(mask).filter((label) => label === dropped).length;
  expect(partial.outside).toBeCloseTo(area / stain.filter(Boolean).length, 12);
  expect(blank).toEqual({ fit: Number.NaN, outside: Number.NaN });
});
