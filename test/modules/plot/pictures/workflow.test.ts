import { Resvg } from "@resvg/resvg-js";
import { expect, test } from "vitest";
import { renderSvgDocument } from "../../../../modules/io/render/svg.ts";
import { drawWorkflow } from "../../../../modules/plot/pictures/workflow.ts";

/**
 * The dependencies of each step of a graph like that of error-study. The edge from `phenotype` to `export` passes outside
 * all boxes.
 */
const DEPENDENCIES = {
  kept: [],
  transform: ["kept"],
  knn: ["transform"],
  kmeans: ["transform"],
  leiden: ["knn"],
  doublets: ["transform"],
  doublets_after: ["doublets"],
  phenotype: ["kept"],
  phenotype_scores: ["phenotype"],
  vote: ["knn", "phenotype"],
  vote_scores: ["vote"],
  export: ["kmeans", "leiden", "phenotype"],
};

test("no edge or box of a graph extends beyond the picture", async () => {
  // The long module name makes the graph wider than a figure, so that centering adds no margin.
  const graph = Object.entries(DEPENDENCIES).map(([name, needs]) => ({
    name,
    module: "compare-clusterings".repeat(3),
    axes: [],
    needs,
  }));
  const page = new Resvg(renderSvgDocument(await drawWorkflow(graph)), { font: { loadSystemFonts: false } });
  // The background rectangle covers exactly the page, so any overflowing element enlarges the bounding box.
  const { x, y, width, height } = page.getBBox() ?? {};
  expect([x, y, width, height]).toEqual([0, 0, page.width, page.height]);
});
