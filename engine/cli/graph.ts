import { writeFileSync } from "node:fs";
import { extname } from "node:path";
import { InputError, suggest } from "../common/errors.ts";
import type { PipelineSummary } from "../module/pipeline-summary.ts";

type Graph = PipelineSummary["graph"];

/** Functions that render a step graph, by file extension. */
export type GraphRenderers = Readonly<Record<string, (graph: Graph) => Promise<string | Uint8Array>>>;

const listEdges = (graph: Graph) => graph.flatMap(({ name, needs }) => needs.map((dependency) => [dependency, name]));

async function renderGraphviz(graph: Graph): Promise<string> {
  const quoteString = JSON.stringify;
  const nodes = graph.map(
    ({ name, module }) => `  ${quoteString(name)} [label=${quoteString(`${name}\n${module}`)}];\n`,
  );
  const edges = listEdges(graph).map(([from, to]) => `  ${quoteString(from)} -> ${quoteString(to)};\n`);
  return `digraph {\n  node [shape=box];\n${nodes.join("")}${edges.join("")}}\n`;
}

async function renderMermaid(graph: Graph): Promise<string> {
  const ids = new Map(graph.map(({ name }, index) => [name, `step${index}`]));
  const nodes = graph.map(({ name }) => `  ${ids.get(name)}["${name}"]\n`);
  return `flowchart TD\n${nodes.join("")}${listEdges(graph)
    .map(([from, to]) => `  ${ids.get(from)} --> ${ids.get(to)}\n`)
    .join("")}`;
}

/**
 * Writes `graph` to `path`, in the format that the file extension selects. The CLI entry point supplies
 * `imageRenderers`.
 */
export async function writeGraph(graph: Graph, path: string, imageRenderers: GraphRenderers): Promise<void> {
  const renderers = new Map(
    Object.entries({ ...imageRenderers, ".dot": renderGraphviz, ".gv": renderGraphviz, ".mmd": renderMermaid }),
  );
  const extension = extname(path).toLowerCase();
  const renderGraph = renderers.get(extension);
  if (!renderGraph)
    throw new InputError(`A graph can't be written as "${extension}". ${suggest(extension, renderers.keys())}`);
  writeFileSync(path, await renderGraph(graph));
}
