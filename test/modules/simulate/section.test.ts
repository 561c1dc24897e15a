import { expect, test } from "vitest";
import { Random } from "../../../modules/numerics/random.ts";
import { mean } from "../../../modules/numerics/statistics.ts";
import { Liver } from "../../../modules/simulate/liver.ts";
import { createNucleus } from "../../../modules/simulate/nucleus.ts";
import { createTissueSection, WEIGHT_PLANE_COUNT } from "../../../modules/simulate/section.ts";
import { createTextures } from "../../../modules/simulate/textures.ts";
import { generateTissue } from "../../../modules/simulate/tissue.ts";

const tissue = generateTissue(new Liver(new Random(1).uint32() | 0), 1000, 0.5);

test("overlapping sections agree on every pixel that they share", () => {
  const textures = createTextures(tissue.anatomy.key, tissue.pixelSize);
  const readOverlap = (x: number, y: number, side: number) => {
    const { cells, owners, neighbors, weights } = createTissueSection(tissue, textures, 0.1, {
      x,
      y,
      width: side,
      height: side,
    });
    return Array.from({ length: 100 * 100 }, (_, pixel) => {
      const index = (230 - y + Math.floor(pixel / 100)) * side + 250 - x + (pixel % 100);
      const planeWeights = Array.from(
        { length: WEIGHT_PLANE_COUNT },
        (_, plane) => weights[plane * side * side + index],
      );
      return [
        cells[owners[index] - 1]?.key,
        planeWeights[4] > 0 && cells[neighbors[index] - 1]?.key,
        ...planeWeights,
      ].join();
    });
  };
  expect(readOverlap(250, 230, 100)).toEqual(readOverlap(213, 201, 190));
});

test("biliary cells are columns around a lumen, with the nucleus at the basal end", () => {
  const biliary = tissue.cells.filter(({ type }) => type === "Biliary");
  const getLumenDepth = ({ x, y }: { x: number; y: number }) => tissue.anatomy.computeDepths(x, y).lumen;
  expect(mean(biliary.map(({ radiusU, radiusV }) => radiusU / radiusV))).toBeGreaterThan(2.5);
  const basal = biliary.map((cell) => Number(getLumenDepth(createNucleus(cell, 0).lobes[0]) < getLumenDepth(cell)));
  expect(mean(basal)).toBeGreaterThan(0.95);
});

test.each([0, 0.3, 1])("outOfPlane of %f is the fraction of hepatocyte nuclei that are out of plane", (fraction) => {
  const hepatocytes = tissue.cells.filter(({ type }) => type === "Hepatocyte/tumour");
  expect(mean(hepatocytes.map((cell) => Number(!createNucleus(cell, fraction).inPlane)))).toBeCloseTo(fraction, 1);
});
