import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { isMap, isNode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { REPOSITORY_ROOT } from "./support/directories.ts";
import { listFiles } from "./support/project.ts";

const MAX_OPERATOR_DEPTH = 2;

const isOperator = (node: unknown) =>
  isMap(node) && ["gather", "pick", "first", "max"].includes(String(node.items[0]?.key));

/** Returns a message for each anchor, merge key and deeply nested operator in the YAML `text`. */
function listStyleViolations(text: string): string[] {
  const lineCounter = new LineCounter();
  const violations: string[] = [];
  visit(parseDocument(text, { lineCounter }), (_, node, ancestors) => {
    if (!isNode(node)) return;
    const report = (message: string) =>
      violations.push(`line ${lineCounter.linePos(node.range?.[0] ?? 0).line}: ${message}`);
    if (node.anchor) report(`replace the anchor &${node.anchor} with an entry under "define"`);
    if (isScalar(node) && node.source === "<<") report("remove the merge key");
    if (isOperator(node) && ancestors.filter(isOperator).length >= MAX_OPERATOR_DEPTH)
      report('name this operator under "define"');
  });
  return violations;
}

test("the style check finds anchors, merge keys and a third level of operators", () => {
  const text =
    "a: &x { first: { max: $b } }\nc: { <<: *x }\nd: { first: [{ gather: { pick: $e, at: $f }, over: all }] }";
  expect(listStyleViolations(text)).toEqual([
    'line 1: replace the anchor &x with an entry under "define"',
    "line 2: remove the merge key",
    'line 3: name this operator under "define"',
  ]);
});

test.each(["pipelines", "configs", "docs/examples"])(
  "the files in %s have no anchors, merge keys or deep operators",
  (name) => {
    const directory = join(REPOSITORY_ROOT, name);
    const files = listFiles(directory).filter((file) => file.endsWith(".yaml"));
    expect(files).not.toEqual([]);
    const violations = files.flatMap((file) =>
      listStyleViolations(readFileSync(join(directory, file), "utf8")).map((message) => `${file}, ${message}`),
    );
    expect(violations).toEqual([]);
  },
);
