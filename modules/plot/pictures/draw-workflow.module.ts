import { defineModule, InputError, type PipelineSummary, Type } from "../../../engine/module/index.ts";
import { picture } from "../../ports/picture.type.ts";
import { drawWorkflow } from "./workflow.ts";

export default defineModule({
  name: "draw-workflow",
  summary: "Draws the pipeline's step graph.",
  inputs: {},
  params: {
    graph: Type.Unsafe<PipelineSummary["graph"]>({
      type: "array",
      description: "The step graph. Set it to $pipeline.graph.",
    }),
    omit: Type.Array(Type.String(), {
      default: [],
      description: "Steps to omit, including their nested steps.",
    }),
  },
  outputs: { picture },
  async run({ graph, omit }) {
    const includedSteps = graph.filter(({ name }) => !omit.some((step) => `/${name}/`.includes(`/${step}/`)));
    if (includedSteps.length === 0) throw new InputError('No step remains to be drawn after applying "omit".');
    return { picture: await drawWorkflow(includedSteps) };
  },
});
