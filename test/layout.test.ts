import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { describe, expect, test } from "vitest";
import { REPOSITORY_ROOT } from "./support/directories.ts";

const prefixAll = (parent, names) => names.split(" ").map((name) => `${parent}/${name}`);

/**
 * The source directories in dependency order. Each directory may import only from the directories listed before it. The
 * entry points in the repository root may import from any directory.
 */
const LAYERS = [
  "cache",
  ...prefixAll("engine", "common tabular module catalog pipeline plan environments command executors records run cli"),
  ...prefixAll("modules", "numerics data io ports morphology masks segment features perturb cluster phenotype"),
  ...prefixAll("modules", "embed shapes export simulate compare robustness plot reports project"),
  ...prefixAll("viewer", "shared server page"),
];

/** Returns the relative imports in `source` as paths from the root, including type-only and dynamic imports. */
function parseImports(file, source) {
  return Array.from(source.matchAll(/(?:from|import)\s*\(?\s*"(\.[^"]+)"/g), ([, specifier]) =>
    // A kernel is imported as NAME.as by other kernels, and as the generated NAME.wasm.ts by TypeScript.
    posix.join(posix.dirname(file), specifier).replace(/\.(as|wasm\.ts)$/, ".as.ts"),
  );
}

const findLayerIndex = (file) => LAYERS.findIndex((layer) => file.startsWith(`${layer}/`));

function findLayerViolations(graph) {
  return [...graph].flatMap(([file, imports]) =>
    imports
      .filter((target) => findLayerIndex(target) < 0 || findLayerIndex(target) > findLayerIndex(file))
      .map((target) => `${file} -> ${target}`),
  );
}

/** Returns one cycle for each back edge of a depth-first search. */
function findCycles(graph) {
  const visited = new Set();
  const visit = (file, stack) => {
    if (stack.includes(file)) return [[...stack.slice(stack.indexOf(file)), file].join(" -> ")];
    if (visited.has(file)) return [];
    visited.add(file);
    return (graph.get(file) ?? []).flatMap((target) => visit(target, [...stack, file]));
  };
  return [...graph.keys()].flatMap((file) => visit(file, []));
}

describe("the source tree", () => {
  const files = ["cache", "engine", "modules", "viewer"]
    .flatMap((root) => readdirSync(`${REPOSITORY_ROOT}/${root}`, { recursive: true }).map((name) => `${root}/${name}`))
    .map((file) => file.replaceAll("\\", "/"))
    .filter((file) => /\.tsx?$/.test(file) && !/\.(wasm|generated)\.ts$/.test(file))
    // These are entry points, like those in the repository root.
    .filter((file) => file !== "viewer/command.ts" && file !== "viewer/rerun-process.ts");
  const graph = new Map(
    files.map((file) => [file, parseImports(file, readFileSync(`${REPOSITORY_ROOT}/${file}`, "utf8"))]),
  );

  test("has every file in a layer, and no empty layer", () => {
    expect(files.filter((file) => findLayerIndex(file) < 0)).toEqual([]);
    expect(new Set(files.map(findLayerIndex)).size).toBe(LAYERS.length);
  });

  test("imports only from earlier layers", () => {
    expect(findLayerViolations(graph)).toEqual([]);
  });

  test("has no import cycle between files", () => {
    expect(findCycles(graph)).toEqual([]);
  });

  test("defines the port types of modules only in modules/ports", () => {
    expect(files.filter((file) => /^modules\/(?!ports\/).*\.type\.ts$/.test(file))).toEqual([]);
  });
});

describe("the layout checks", () => {
  test("parse every form of import", () => {
    const source = `import type { A } from "../a.ts"; export * from "./b.ts"; await import("./c.wasm.ts");
      import "./d.ts"; import { e } from "./e.as"; import { f } from "package";`;
    expect(parseImports("x/y/z.ts", source)).toEqual(["x/a.ts", "x/y/b.ts", "x/y/c.as.ts", "x/y/d.ts", "x/y/e.as.ts"]);
  });

  test("detect an import from a later layer or an entry point, and a cycle", () => {
    const graph = new Map([
      ["engine/plan/a.ts", ["cache/b.ts", "engine/run/c.ts", "sdk.ts"]],
      ["engine/run/c.ts", ["engine/plan/a.ts"]],
    ]);
    expect(findLayerViolations(graph)).toEqual(["engine/plan/a.ts -> engine/run/c.ts", "engine/plan/a.ts -> sdk.ts"]);
    expect(findCycles(graph)).toEqual(["engine/plan/a.ts -> engine/run/c.ts -> engine/plan/a.ts"]);
  });
});
