import { readFile, writeFile } from "node:fs/promises";
import { defineType, InputError, suggest } from "../../engine/module/index.ts";
import { parseStrength, type Strength, strengthSchema } from "../data/strength.ts";
import { validateStrength } from "../data/validate-values.ts";

function parseJson(text: string, path: string): unknown {
  try {
    return JSON.parse(text.trim());
  } catch (error) {
    throw new InputError(`${path} is not JSON, so it can't be a strength: ${(error as Error).message}`);
  }
}

async function readStrength(path: string): Promise<Strength> {
  const value = parseJson(await readFile(path, "utf8"), path);
  const { Ajv } = await import("ajv");
  const isValid = new Ajv({ allowUnionTypes: true }).compile<number | Partial<Strength>>(strengthSchema);
  if (isValid(value)) return parseStrength(value);
  const [{ instancePath, message, params }] = isValid.errors ?? [];
  const key: string | undefined = params.additionalProperty;
  const detail = key
    ? `a strength has no key "${key}". ${suggest(key, Object.keys(strengthSchema.properties))}`
    : `${instancePath.slice(1) || "a strength"} ${message}.`;
  throw new InputError(`${path}: ${detail}`);
}

/**
 * The port type of perturbation strengths. It accepts a number or a map of parameters, either as a JSON file or as an
 * inline literal, and writes JSON.
 */
export const strength = defineType<Strength>({
  name: "strength",
  summary: "The magnitude of a mask perturbation: a number from 0 (no change) up, or a map of explicit constants.",
  read: readStrength,
  literal: { schema: strengthSchema, parse: (literal) => parseStrength(literal as number | Partial<Strength>) },
  write: { ".json": (value, path) => writeFile(path, `${JSON.stringify(value, null, 2)}\n`) },
  validate: validateStrength,
});
