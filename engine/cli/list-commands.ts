import type { Catalog } from "../catalog/catalog.ts";
import { buildModuleReference } from "../catalog/reference.ts";
import { InputError, suggest } from "../common/errors.ts";
import { formatTable } from "../common/format.ts";
import {
  type DataNode,
  getNodeEntries,
  getNodeItems,
  getNodeMember,
  getSourceText,
  toPlainData,
} from "../pipeline/node.ts";
import { readYaml } from "../pipeline/yaml.ts";

function getByName<Value>(kind: string, name: string, values: ReadonlyMap<string, Value>): Value {
  const value = values.get(name);
  if (!value) throw new InputError(`There is no ${kind} "${name}". ${suggest(name, values.keys())}`);
  return value;
}

function printSections(title: string, sections: Record<string, string[][]>): void {
  console.log(title);
  for (const [heading, rows] of Object.entries(sections))
    if (rows.length > 0) console.log(`\n${heading}\n${formatTable(rows, "  ")}`);
}

/** Implements `segflow modules`, which describes the module `name`, or lists all modules if `name` is undefined. */
export function printModules(name: string | undefined, { modules }: Catalog): void {
  if (name === undefined) {
    console.log(formatTable(Array.from(modules.values(), (module) => [module.name, module.summary])));
    return;
  }
  const module = getByName("module", name, modules);
  const { inputs, params, outputs } = buildModuleReference(module);
  printSections(`${name}: ${module.summary}`, {
    Inputs: inputs,
    "Parameters (type, default)": params,
    Outputs: outputs,
  });
}

const formatField = (node: DataNode, key: string) =>
  getNodeItems(getNodeMember(node, key)).map(getSourceText).join(", ");

/** Implements `segflow pipelines`, which describes the pipeline `name`, or lists the built-in pipelines and configs. */
export function printPipelines(name: string | undefined, { pipelines, configs }: Catalog): void {
  if (name === undefined) {
    const buildRows = (files: typeof pipelines) =>
      Array.from(files, ([entryName, path]) => [entryName, formatField(readYaml(path), "summary")]);
    printSections("Built in:", { Pipelines: buildRows(pipelines), Configs: buildRows(configs) });
    return;
  }
  const pipeline = readYaml(getByName("pipeline", name, pipelines));
  const getSectionEntries = (key: string) => [...getNodeEntries(getNodeMember(pipeline, key))];
  const formatDefault = (param: DataNode, value = getNodeMember(param, "default")) =>
    value ? JSON.stringify(toPlainData(value)) : "required";
  printSections(`${name}: ${formatField(pipeline, "summary")}`, {
    "Params (type, default)": getSectionEntries("params").map(([key, { value }]) => [
      key,
      formatField(value, "values") || formatField(value, "type"),
      formatDefault(value),
      formatField(value, "description"),
    ]),
    Steps: getSectionEntries("steps").map(([key, { value }]) => [key, formatField(value, "use")]),
  });
}
