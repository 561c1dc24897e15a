import { expect, it } from "vitest";
import { toPlainData } from "../../../engine/pipeline/node.ts";
import { coerceNode } from "../../../engine/pipeline/params.ts";
import { parseOptionValue } from "../../../engine/pipeline/yaml.ts";

it.each([
  ["Cell: CD3: Mean, Cell: CD20: Mean", ["Cell: CD3: Mean", "Cell: CD20: Mean"]],
  ["CD3 Mean (Counts, Total),CD8 [a],Ch #2", ["CD3 Mean (Counts, Total)", "CD8 [a]", "Ch #2"]],
  ["80,'a: b, c',x:x", [80, "a: b, c", "x:x"]],
  ["a,{b: 1, c: 2}", ["a", { b: 1, c: 2 }]],
])("parses the list %s without brackets", (text, expected) => {
  const node = parseOptionValue(text, { source: "--param", directory: "." });
  expect(toPlainData(coerceNode(node, "array"))).toEqual(expected);
});
