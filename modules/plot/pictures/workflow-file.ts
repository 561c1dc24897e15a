import { InputError, type PipelineSummary } from "../../../engine/module/index.ts";
import { convertSvgToPng } from "../../io/render/png.ts";
import { renderSvgDocument } from "../../io/render/svg.ts";
import { drawWorkflow } from "./workflow.ts";

/** Returns the file content for `segflow plan --graph`: PNG bytes if `extension` is ".png", and otherwise SVG text. */
export async function renderWorkflowFile(
  graph: PipelineSummary["graph"],
  extension: string,
): Promise<string | Uint8Array> {
  if (graph.length === 0) throw new InputError("No output needs a step, so there is no graph to draw.");
  const svg = renderSvgDocument(await drawWorkflow(graph));
  return extension === ".png" ? convertSvgToPng(svg) : svg;
}
