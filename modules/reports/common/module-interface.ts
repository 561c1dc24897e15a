import { InputError, named, optional, type PipelineSummary, Type } from "../../../engine/module/index.ts";
import type { Table } from "../../data/table.ts";
import { document } from "../../ports/document.type.ts";
import { figure } from "../../ports/figure.type.ts";
import { table } from "../../ports/table.type.ts";

/** The inputs, params and outputs that the report modules of all studies share. */
export const REPORT_MODULE_INTERFACE = {
  inputs: { tables: named(table), figures: optional(named(figure)) },
  params: {
    pipeline: Type.Unsafe<PipelineSummary>({
      type: "object",
      required: ["graph"],
      description: "The pipeline summary. Set it to $pipeline.",
    }),
  },
  outputs: { report: document },
};

/** The interface of a module that writes a section of the robustness report at the own F1 in `accuracy`. */
export const SECTION_MODULE_INTERFACE = {
  ...REPORT_MODULE_INTERFACE,
  inputs: { ...REPORT_MODULE_INTERFACE.inputs, accuracy: table },
};

export function assertHasTables(tables: ReadonlyMap<string, Table>, requiredNames: readonly string[]): void {
  const missingName = requiredNames.find((name) => !tables.has(name));
  if (missingName) throw new InputError(`The report needs the table "${missingName}".`);
}
