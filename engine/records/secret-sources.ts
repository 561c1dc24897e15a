import { parseReference } from "../pipeline/expression.ts";
import { parseDefinitionKey } from "../pipeline/named-expressions.ts";
import { type DataNode, getNodeEntries, getNodeMember, type ScalarNode } from "../pipeline/node.ts";

export const isReference = (value: unknown) => typeof value === "string" && /^\$[^$.]/.test(value);

/** Returns the non-null scalars of `node` that can be part of its value, which excludes the selectors of operators. */
export function listValueScalars(node: DataNode | undefined): ScalarNode[] {
  if (!node || node.kind === "scalar") return node && node.value !== null ? [node] : [];
  if (node.kind === "list") return node.items.flatMap(listValueScalars);
  const operand = getNodeMember(node, "pick") ?? getNodeMember(node, "gather");
  return operand
    ? listValueScalars(operand)
    : [...node.entries.values()].flatMap(({ value }) => listValueScalars(value));
}

/**
 * Finds the params, definitions and step arguments that can become the value of an environment variable. The analysis
 * is syntactic, so it includes values that a config overrides and steps that never run. Params and definitions are
 * identified by name only.
 */
export class SecretSources {
  readonly paramNames = new Set<string>();
  private readonly definitionNames = new Set<string>();
  private readonly subPipelineSteps: ReadonlySet<string>;

  /** `documents` are pipelines and configs, and `stepNames` are the names of the compiled steps. */
  constructor(documents: readonly DataNode[], stepNames: readonly string[]) {
    this.subPipelineSteps = new Set(stepNames.flatMap((name) => name.split("/").slice(0, -1)));
    const countNames = () => this.paramNames.size + this.definitionNames.size;
    for (let previousCount = -1; previousCount < countNames();) {
      previousCount = countNames();
      for (const scalar of documents.flatMap((document) => this.listArgumentScalars(document))) {
        const reference = parseReference(scalar);
        if (reference?.name === "params") this.paramNames.add(reference.suffix?.split(".")[0] ?? "");
        else if (reference) this.definitionNames.add(reference.name);
      }
    }
  }

  /** Returns whether the argument `key` of `step` is secret. `step` is undefined for a config's `modules` entry. */
  isSecretArgument(step: string | undefined, key: string): boolean {
    const isSubPipeline = step === undefined || this.subPipelineSteps.has(step.slice(step.lastIndexOf("/") + 1));
    return key === "env" || (isSubPipeline && this.paramNames.has(key));
  }

  /** Returns the secret literals in `document`, a pipeline or a config. */
  listLiterals(document: DataNode): ScalarNode[] {
    const paramValues = [...getNodeEntries(getNodeMember(document, "params"))].flatMap(([name, { value }]) => {
      if (!this.paramNames.has(name)) return [];
      const isDeclaration = getNodeMember(value, "type") ?? getNodeMember(value, "default");
      return isDeclaration ? [getNodeMember(value, "default"), getNodeMember(value, "values")] : [value];
    });
    const argumentLiterals = this.listArgumentScalars(document).filter(({ value }) => !isReference(value));
    return [...paramValues.flatMap(listValueScalars), ...argumentLiterals];
  }

  /** Returns the scalars of the secret step arguments in `document`, and of the definitions that they refer to. */
  private listArgumentScalars(document: DataNode): ScalarNode[] {
    const definitionScalars = [...getNodeEntries(getNodeMember(document, "define"))].flatMap(([key, { value }]) =>
      this.definitionNames.has(parseDefinitionKey(key).name) ? listValueScalars(value) : [],
    );
    const argumentScalars = ["steps", "modules"].flatMap((section) =>
      [...getNodeEntries(getNodeMember(document, section))].flatMap(([name, entry]) =>
        [...getNodeEntries(getNodeMember(entry.value, "with"))].flatMap(([key, { value }]) =>
          this.isSecretArgument(section === "steps" ? name : undefined, key) ? listValueScalars(value) : [],
        ),
      ),
    );
    return [...definitionScalars, ...argumentScalars];
  }
}
