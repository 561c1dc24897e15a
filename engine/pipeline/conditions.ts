import { SourceError } from "../common/diagnostics.ts";
import { parseExpression } from "./expression.ts";
import type { StepGuard } from "./model.ts";
import { type DataNode, getNodeItems, getSourceText, type MapEntries } from "./node.ts";
import type { PipelineScope } from "./scope.ts";

/**
 * Returns the conditions of the enclosing steps, followed by the `when` and `unless` conditions in `settings`. A name
 * without `$` refers to a param, and a list has several conditions.
 */
export function parseConditions(settings: MapEntries, scope: PipelineScope): StepGuard["conditions"] {
  // An empty `when` has no conditions, but a definition whose value is null is one false condition.
  const listConditions = (node?: DataNode) =>
    node?.kind === "scalar" && node.definitionName ? [node] : getNodeItems(node);
  const nodes = ["when", "unless"].flatMap((key) =>
    listConditions(settings.get(key)?.value).map((node) => [key, node] as const),
  );
  const localConditions = nodes.map(([key, node]) => {
    const isNegated = key === "unless";
    const text = getSourceText(node);
    const isParamName = node.kind !== "map" && !text.startsWith("$") && !node.definitionName;
    if (isParamName || text.startsWith("$params.")) {
      const param = text.replace(/^\$params\./, "");
      return {
        subject: `param "${param}"`,
        value: scope.resolveReference("params", param, node.location),
        isNegated,
      };
    }
    const value = parseExpression(node, scope);
    if (value.kind === "map")
      throw new SourceError(node.location, `"${key}" takes a reference or an operator, not a map.`);
    const inlineSubject = node.kind === "map" ? `its "${key}"` : text;
    return { subject: node.definitionName ? `$${node.definitionName}` : inlineSubject, value, isNegated };
  });
  return [...scope.parent.conditions, ...localConditions];
}
