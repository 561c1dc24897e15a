import { formatRule, type Gates } from "../../data/gates.ts";
import type { Picture } from "../../data/picture.ts";
import { tableFromRecords } from "../../data/table.ts";
import { loadTextMeasurer } from "../../io/render/fonts.ts";
import { createSvgElement, createTextElement, FIGURE_WIDTH, FONT_SIZE } from "./svg-elements.ts";

const ROW_HEIGHT = 19;
const INDENT = 26;
const PADDING = 6;
const BRANCH_FILLS = ["#DCE8F4", "#FBE3E6", "#DDF0E0", "#F6F1D3", "#DFF3FA", "#F1DDE9"];

/** Draws a gating tree with one row per cell type, indented under its parent and followed by its rule. */
export async function drawGatingTree({ nodes }: Gates): Promise<Picture> {
  const measure = await loadTextMeasurer();
  const boxes = nodes.map(({ name, depth }, row) => ({
    x: 1 + depth * INDENT,
    y: (row + 0.5) * ROW_HEIGHT,
    width: measure(name, FONT_SIZE) + 2 * PADDING,
  }));
  const ruleX = Math.max(...boxes.map(({ x, width }) => x + width)) + 2 * INDENT;
  const notes = nodes.map((node, row) => {
    const note = row === 0 ? "(matches no type)" : node.assignable ? "" : "(a group, never assigned)";
    return `${formatRule(node)} ${note}`.trim();
  });
  let branchIndex = -1;
  const rows = nodes.map(({ name, parent, depth, assignable }, row) => {
    if (depth === 1) branchIndex++;
    const { x, y, width } = boxes[row];
    const fill = row === 0 || !assignable ? "#FFFFFF" : BRANCH_FILLS[branchIndex % BRANCH_FILLS.length];
    const lineStyle = { fill: "none", stroke: "#777777", "stroke-width": 0.7 };
    return [
      row > 0
        ? createSvgElement("path", {
            ...lineStyle,
            d: `M${boxes[parent].x + INDENT / 2} ${boxes[parent].y + 7.5}V${y}H${x}`,
          })
        : "",
      createSvgElement("path", {
        ...lineStyle,
        stroke: "#DDDDDD",
        d: `M${Math.round(x + width + 4)} ${y}H${Math.round(ruleX - 4)}`,
      }),
      createSvgElement("rect", {
        ...lineStyle,
        x,
        y: y - 7.5,
        width,
        height: 15,
        rx: 3,
        fill,
        "stroke-dasharray": assignable ? undefined : "2 2",
      }),
      createTextElement(name, x + PADDING, y + 3),
      createTextElement(notes[row], ruleX, y + 3),
    ].join("");
  });
  const data = tableFromRecords(
    nodes.map((node) => ({ type: node.name, parent: nodes[node.parent]?.name ?? "", rule: formatRule(node) })),
  );
  const width = Math.max(FIGURE_WIDTH, ...notes.map((note) => ruleX + measure(note, FONT_SIZE) + 2));
  return { width, height: nodes.length * ROW_HEIGHT, svg: rows.join(""), data };
}
