import { defineType, Type } from "../../engine/module/index.ts";
import type { Gates } from "../data/gates.ts";
import { validateGates } from "../data/validate-values.ts";
import { readGates, writeGates } from "../io/gates/gates-file.ts";
import { parseGates } from "../io/gates/parse-gates.ts";
import { parseInlineValue } from "../io/yaml-file.ts";

/**
 * The port type of `Gates` values. It accepts a YAML file, a scimap workflow or manual-gates sheet, or an inline
 * literal, and writes YAML. Its sketch is the whole tree.
 */
export const gates = defineType<Gates, Gates>({
  name: "gates",
  summary:
    "A gating tree: cell types, and the markers that define them, as YAML or as scimap's workflow or manual gates.",
  sketch: (gates) => gates,
  read: readGates,
  literal: {
    schema: Type.Object({}, { description: "A gating tree, in the same format as a gates file." }),
    parse: (literal) => parseInlineValue(literal, "the gating tree", parseGates),
  },
  write: { ".yaml": writeGates, ".yml": writeGates },
  validate: validateGates,
});
