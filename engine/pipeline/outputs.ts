import { SourceError } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { parseConditions } from "./conditions.ts";
import { parseExpression } from "./expression.ts";
import type { Expression } from "./model.ts";
import { type DataNode, getNodeEntries, getNodeItems, getNodeMember, getSourceText, type MapEntry } from "./node.ts";
import { isContainedRelativePath } from "./paths.ts";
import type { PipelineScope } from "./scope.ts";

const OUTPUT_KEYS = ["from", "formats", "when", "unless", "show"];

/**
 * Returns the path templates and the source of an output entry. The entry is either a value, or a map with `from` and
 * optional conditions. If the map has `formats`, there is one template for each listed extension.
 */
function expandFormats(path: string, { value }: MapEntry<DataNode>): { templates: string[]; source: DataNode } {
  const source = getNodeMember(value, "from");
  if (!source) return { templates: [path], source: value };
  for (const [key, { keyLocation }] of getNodeEntries(value)) {
    if (!OUTPUT_KEYS.includes(key))
      throw new SourceError(keyLocation, `an output has no key "${key}". ${suggest(key, OUTPUT_KEYS)}`);
  }
  const formats = getNodeMember(value, "formats");
  return {
    templates: formats ? getNodeItems(formats).map((format) => `${path}.${getSourceText(format)}`) : [path],
    source,
  };
}

function parseShowFlag(node: DataNode | undefined): boolean {
  if (node && !/^(true|false)$/.test(getSourceText(node)))
    throw new SourceError(node.location, `"show" takes true or false.`);
  return node !== undefined && getSourceText(node) === "true";
}

/** Validates the outputs of the pipeline file in `scope`, and adds them to the compilation. */
export function compileOutputs(scope: PipelineScope): void {
  const { diagnostics, outputs } = scope.compilation;
  const { prefix } = scope.parent;
  const localAxes = new Set([...scope.axes.values()].filter((axis) => axis !== undefined));
  for (const [path, entry] of scope.definition.outputs) {
    diagnostics.attempt(() => {
      const location = entry.keyLocation;
      const { templates, source } = expandFormats(path, entry);
      const conditions = parseConditions(source === entry.value ? new Map() : getNodeEntries(entry.value), scope);
      const value: Expression = {
        kind: "guarded",
        location,
        operand: parseExpression(source, scope),
        guard: { conditions, retainedArgs: [] },
      };
      const isShown = source !== entry.value && parseShowFlag(getNodeMember(entry.value, "show"));
      for (const template of templates) {
        if (isShown && !template.endsWith(".txt")) throw new SourceError(location, `only a .txt output can be shown.`);
        if (!isContainedRelativePath(template)) {
          throw new SourceError(location, `output "${template}" would be outside the output directory.`);
        }
        if (/[/\\]\.?$/.test(template))
          throw new SourceError(location, `output "${template}" must end in a file's name.`);
        outputs.push({ location, directory: prefix, template, value, localAxes, isShown });
      }
    });
  }
}
