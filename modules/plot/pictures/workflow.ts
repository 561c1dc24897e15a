import type { PipelineSummary } from "../../../engine/module/index.ts";
import type { Picture } from "../../data/picture.ts";
import { tableFromRecords } from "../../data/table.ts";
import { loadTextMeasurer } from "../../io/render/fonts.ts";
import { roundCoordinate } from "../../io/render/svg.ts";
import { createSvgElement, createTextElement, createTranslatedGroup, FIGURE_WIDTH, FONT_SIZE } from "./svg-elements.ts";

type Graph = PipelineSummary["graph"];
type Point = { x: number; y: number };

const MARGIN = 2;
const BOX_HEIGHT = 27;
const MODULE_FONT_SIZE = 7.5;
const LINE_COLOR = "#667788";

/** Returns the edges of the transitive reduction of `graph`, which must be in topological order. */
function computeTransitiveReduction(graph: Graph): [from: string, to: string][] {
  const ancestors = new Map<string, Set<string>>();
  return graph.flatMap(({ name, needs }) => {
    const dependencies = needs.filter((dependency) => ancestors.has(dependency));
    const implied = new Set(dependencies.flatMap((dependency) => [...(ancestors.get(dependency) ?? [])]));
    ancestors.set(name, new Set([...implied, ...dependencies]));
    return dependencies
      .filter((dependency) => !implied.has(dependency))
      .map((dependency): [string, string] => [dependency, name]);
  });
}

function drawArrow(points: readonly Point[]): string {
  const formatPoint = ({ x, y }: Point) => `${roundCoordinate(x)} ${roundCoordinate(y)}`;
  const tip = points[points.length - 1];
  const base = { x: tip.x, y: tip.y - 4 };
  const curves = [...points.slice(1, -1), base].map((to, index) => {
    const middleY = (points[index].y + to.y) / 2;
    return `C${formatPoint({ x: points[index].x, y: middleY })} ${formatPoint({ x: to.x, y: middleY })} ${formatPoint(to)}`;
  });
  return (
    createSvgElement("path", {
      d: `M${formatPoint(points[0])}${curves.join("")}`,
      fill: "none",
      stroke: LINE_COLOR,
      "stroke-width": 0.8,
    }) + createSvgElement("path", { d: `M${formatPoint(tip)}l-2.5 -4.5h5z`, fill: LINE_COLOR })
  );
}

/** Draws `graph` from top to bottom. Each step is a box that shows the step's name and module. */
export async function drawWorkflow(graph: Graph): Promise<Picture> {
  const [{ default: dagre }, measure] = await Promise.all([import("@dagrejs/dagre"), loadTextMeasurer()]);
  const layout = new dagre.graphlib.Graph().setGraph({
    nodesep: 8,
    edgesep: 6,
    ranksep: 30,
    marginx: MARGIN,
    marginy: MARGIN,
  });
  const idByName = new Map(graph.map(({ name }, index) => [name, `step${index}`]));
  const getNodeId = (name: string) => idByName.get(name) as string;
  for (const { name, module } of graph) {
    layout.setNode(getNodeId(name), {
      width: Math.max(measure(name, FONT_SIZE), measure(module, MODULE_FONT_SIZE)) + 10,
      height: BOX_HEIGHT,
    });
  }
  const edges = computeTransitiveReduction(graph);
  for (const [from, to] of edges) layout.setEdge(getNodeId(from), getNodeId(to), {});
  dagre.layout(layout);

  const routes = edges.map(([from, to]) => {
    const [start, end] = [layout.node(getNodeId(from)), layout.node(getNodeId(to))];
    // Only the edge points on ranks that contain boxes are kept, so that each bend is one smooth curve.
    const rankPoints = (layout.edge(getNodeId(from), getNodeId(to)).points as Point[])
      .slice(1, -1)
      .filter((_, index) => index % 2 === 1);
    const waypoints = rankPoints.flatMap(({ x, y }) => [-1, 1].map((side) => ({ x, y: y + (side * BOX_HEIGHT) / 2 })));
    return [{ x: start.x, y: start.y + BOX_HEIGHT / 2 }, ...waypoints, { x: end.x, y: end.y - BOX_HEIGHT / 2 }];
  });
  const boxes = graph.map(({ name, module }) => {
    const { x, y, width } = layout.node(getNodeId(name));
    const fill = edges.some(([from]) => from === name) ? "#DCE8F4" : "#F6F1D3";
    const box = createSvgElement("rect", {
      x: -width / 2,
      y: -BOX_HEIGHT / 2,
      width,
      height: BOX_HEIGHT,
      rx: 3,
      fill,
      stroke: LINE_COLOR,
      "stroke-width": 0.7,
    });
    const centered = { "text-anchor": "middle" };
    return createTranslatedGroup(
      x,
      y,
      box +
        createTextElement(name, 0, -1.5, centered) +
        createTextElement(module, 0, 8.5, { ...centered, "font-size": MODULE_FONT_SIZE, fill: "#444444" }),
    );
  });
  // dagre's bounds cover only the boxes, but an edge may pass outside them. Each curve stays between its end points.
  const { width: boxesWidth = 0, height = 0 } = layout.graph();
  const routePoints = routes.flat();
  const left = routePoints.reduce((minX, { x }) => Math.min(minX, x - MARGIN), 0);
  const width = routePoints.reduce((maxX, { x }) => Math.max(maxX, x + MARGIN), boxesWidth) - left;
  const records = graph.map(({ name, module, axes, needs }) => ({
    step: name,
    module,
    axes: axes.join(" "),
    needs: needs.join(" "),
  }));
  const svg = createTranslatedGroup(
    Math.max(0, (FIGURE_WIDTH - width) / 2) - left,
    0,
    [...routes.map(drawArrow), ...boxes].join(""),
  );
  return { width: Math.max(FIGURE_WIDTH, width), height, svg, data: tableFromRecords(records) };
}
