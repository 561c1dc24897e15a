import { Diagnostics } from "../common/diagnostics.ts";
import { AxisAnalyzer } from "./axis-analyzer.ts";
import { compileStep } from "./compile-step.ts";
import type { PipelineDefinition } from "./definition.ts";
import { type CompiledPipeline, DEFAULT_EXECUTION_POLICY } from "./model.ts";
import { compileOutputs } from "./outputs.ts";
import { type CompilationState, PipelineScope } from "./scope.ts";

/** Resolves every reference and inlines sub-pipelines. Throws an InputError that lists all errors found. */
export function compilePipeline(definition: PipelineDefinition): CompiledPipeline & { axisAnalyzer: AxisAnalyzer } {
  const compilation: CompilationState = {
    diagnostics: new Diagnostics(),
    axisAnalyzer: new AxisAnalyzer(),
    summaries: new Map(),
    axes: [],
    steps: [],
    outputs: [],
    stepStack: [],
    compileStep,
  };
  const scope = new PipelineScope(
    definition,
    { prefix: "", args: new Map(), conditions: [], policy: DEFAULT_EXECUTION_POLICY },
    compilation,
  );
  compileOutputs(scope);
  compilation.diagnostics.throwIfAny();
  return compilation;
}
