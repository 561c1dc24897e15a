import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { formatRule } from "../../../../modules/data/gates.ts";
import { readGates, writeGates } from "../../../../modules/io/gates/gates-file.ts";
import { gates } from "../../../../modules/ports/gates.type.ts";
import { createTempDirectory, REPOSITORY_ROOT } from "../../../support/directories.ts";

const readGatesText = (text: string) => readGates(join(createTempDirectory({ "gates.yaml": text }), "gates.yaml"));

const EDGE_CASE_YAML = `
types:
  001:
    rule: Cytokeratin 5+, LYVE-1− HLA-DR+
    types:
      no: ["Na+ K+ ATPase+", CD3-]
  __proto__: CD3+
thresholds:
  LYVE-1: 1e1
  CD3: { Unknown: 2, "001": 0.5 }
`;

describe("a gating tree", () => {
  it("preserves names verbatim", async () => {
    const { nodes, thresholds } = await readGatesText(EDGE_CASE_YAML);
    expect(nodes.map(({ name, parent, depth }) => [name, parent, depth])).toEqual([
      ["Unknown", -1, 0],
      ["001", 0, 1],
      ["no", 1, 2],
      ["__proto__", 0, 1],
    ]);
    expect(nodes[1].conditions).toEqual([
      { marker: "Cytokeratin 5", positive: true },
      { marker: "LYVE-1", positive: false },
      { marker: "HLA-DR", positive: true },
    ]);
    expect(nodes[2].conditions.map(({ marker }) => marker)).toEqual(["Na+ K+ ATPase", "CD3"]);
    expect(thresholds).toEqual([
      { marker: "LYVE-1", parent: 0, value: 10 },
      { marker: "CD3", parent: 0, value: 2 },
      { marker: "CD3", parent: 1, value: 0.5 },
    ]);
  });

  it("round-trips through a file", async () => {
    for (const tree of [
      await readGatesText(EDGE_CASE_YAML),
      await readGates(join(REPOSITORY_ROOT, "configs/gates/liver.yaml")),
    ]) {
      const path = join(createTempDirectory(), "copy");
      await writeGates(tree, path);
      expect(await readGates(path)).toEqual(tree);
    }
  });

  it("can be an inline literal in a pipeline", () => {
    const tree = gates.literal?.parse({ types: { Myeloid: { group: true, rule: "CD3-", types: { M2: "CD163+" } } } });
    expect(tree?.nodes.map((node) => [formatRule(node), node.assignable])).toEqual([
      ["", true],
      ["CD3-", false],
      ["CD163+", true],
    ]);
    expect(() => gates.literal?.parse({ types: { T: "CD3" } })).toThrow(/at types > T > rule: "CD3" must be/);
  });

  it.each([
    ["", /:1:1 {2}A gating tree must be a map/],
    ["type:\n  T: CD3+", /:1:1 .*Did you mean "types"/],
    ["types:\n  T:\n    rules: CD3+", /gates.yaml:3:5 {2}Type "T" has no key "rules". Did you mean "rule"/],
    ["types:\n  T: CD3+ CD4", /:2:3 {2}"CD4" must be a marker with \+ or -/],
    ["types:\n  T: CD3+ CD3-", /:2:3 .*"CD3" twice/],
    ["types:\n  T:", /:2:3 .*needs a rule/],
    ["types:\n  T: { group: true }", /:2:3 {2}"types" must map/],
    ["types:\n  T: { group: maybe }", /:2:8 .*true or false/],
    ["types:\n  [Myeloid]: CD3-", /set "group: true"/],
    ["types:\n  Unknown: CD3+", /:2:3 .*another name/],
    ["types:\n  T: CD3+\n  T: CD4+", /:3:3 .*unique/],
    ["types:\n  T:\n    rule: CD3+\n    types:\n      T: CD4+", /:5:7 {2}Two types are named "T"/],
    ["types:\n  T: CD3+\nthresholds:\n  cd3: 1", /:4:3 .*Did you mean "CD3"/],
    ["types:\n  T: CD3+\nthresholds:\n  CD3: high", /:4:3 .*must be a number/],
    ["types:\n  T: CD3+\nthresholds:\n  CD3: 1e999", /:4:3 .*must be a number/],
    ["types:\n  T: CD3+\nthresholds:\n  CD3: { T: 1 }", /:4:10 {2}"T" is not a parent population/],
    ["types: &loop\n  T: { rule: CD3+, types: *loop }", /Two types are named "T"/],
  ])("reports the location of the error in %j", async (text, message) => {
    await expect(readGatesText(text)).rejects.toThrow(message);
  });

  it("rejects files that exceed the alias, depth or size limit", async () => {
    const layers = Array.from({ length: 12 }, (_, i) => `a${i + 1}: &a${i + 1} [${Array(9).fill(`*a${i}`)}]`);
    await expect(readGatesText(`a0: &a0 x\n${layers.join("\n")}`)).rejects.toThrow(/aliases cannot be expanded/);
    const opening = Array.from({ length: 30 }, (_, i) => `{ T${i}: { rule: A+, types: `).join("");
    await expect(readGatesText(`types: ${opening}{ T: A+ }${" }}".repeat(30)}`)).rejects.toThrow(/at most 20 deep/);
    await expect(readGatesText(`types: ${"[".repeat(20_000)}${"]".repeat(20_000)}`)).rejects.toMatchObject({
      name: "InputError",
    });
    await expect(readGatesText(`# ${"x".repeat(200_000)}`)).rejects.toThrow(/too large/);
  });
});

it.each(["True", "TRUE"])("a group may be marked %s, as YAML allows", async (literal) => {
  const { nodes } = await readGatesText(`types:\n  L:\n    group: ${literal}\n    types: { T: CD3+ }`);
  expect(nodes.map(({ assignable }) => assignable)).toEqual([true, false, true]);
});
