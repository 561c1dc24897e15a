import { SourceError, type SourceLocation } from "../common/diagnostics.ts";
import type { StepPatch } from "./config.ts";
import { createMapNode, createScalarNode, type DataNode } from "./node.ts";
import { parseOptionValue } from "./yaml.ts";

/** The pipeline to run and its overrides, equivalent to the command-line arguments. */
export interface PipelineOptions {
  /** The path of a pipeline file, or the name of a built-in pipeline. */
  readonly pipeline: string;
  /** The paths or built-in names of configs. Later configs take precedence. */
  readonly config?: readonly string[];
  /** Param overrides, each of the form NAME=VALUE. */
  readonly param?: readonly string[];
  /** Module swaps, each of the form STEP=MODULE. */
  readonly use?: readonly string[];
  /** Step argument overrides, each of the form STEP.KEY=VALUE. */
  readonly set?: readonly string[];
}

function parseOption(
  option: string,
  text: string,
  usage: string,
  pattern: RegExp,
): { location: SourceLocation; parts: string[] } {
  const location = { source: `--${option} ${text}`, directory: process.cwd() };
  const parts = pattern.exec(text)?.slice(1);
  if (!parts) throw new SourceError(location, `write this as --${option} ${usage}.`);
  return { location, parts };
}

/** Converts one `--param` option to the equivalent config. */
export function parseParamOption(text: string): DataNode {
  const { location, parts } = parseOption("param", text, "NAME=VALUE", /^([^=]+)=(.*)$/s);
  // The value is nested under `default`, so that a map with the key `type` isn't parsed as a declaration.
  const declaration = createMapNode(location, { default: parseOptionValue(parts[1], location) });
  return createMapNode(location, { params: createMapNode(location, { [parts[0]]: declaration }) });
}

export function parseUseOption(text: string): StepPatch {
  const { location, parts } = parseOption("use", text, "STEP=MODULE", /^([^=]+)=(.+)$/s);
  return {
    target: "step",
    name: parts[0],
    location,
    changes: createMapNode(location, { use: createScalarNode(parts[1], location) }),
  };
}

export function parseSetOption(text: string): StepPatch {
  const { location, parts } = parseOption("set", text, "STEP.KEY=VALUE", /^([^=.]+)\.([^=]+)=(.*)$/s);
  const [name, key, value] = parts;
  const changes = createMapNode(location, {
    with: createMapNode(location, { [key]: parseOptionValue(value, location) }),
  });
  return { target: "step", name, location, changes };
}
