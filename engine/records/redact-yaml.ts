import { isPair, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { type DataNode, getNodeMember, type ScalarNode } from "../pipeline/node.ts";
import { isReference, listValueScalars, type SecretSources } from "./secret-sources.ts";

/** The text that replaces a secret value in a run record. */
export const REDACTED = "<redacted>";
/** Matches a shell assignment, alone or in sbatch's `--export=NAME=VALUE`, and captures its `NAME=`. */
const ASSIGNMENT_PATTERN = /(?<![\w-])([A-Za-z_]\w*=)(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|[^\s;"'\\])+/g;

const formatPositions = (scalars: readonly ScalarNode[]) =>
  new Set(scalars.map(({ location }) => `${location.line}:${location.column}`));

/**
 * Returns the YAML `text`, whose parsed form is `document`, without its environment values. The literals that `sources`
 * identifies and the assignments in the executor's settings are replaced, and `maskSecrets` is applied to other values
 * and to comments. The remaining text is unchanged.
 */
export function redactYaml(
  text: string,
  document: DataNode,
  sources: SecretSources,
  maskSecrets: (text: string) => string,
): string {
  const secretPositions = formatPositions(sources.listLiterals(document));
  const executorPositions = formatPositions(listValueScalars(getNodeMember(document, "executor")));
  const lineCounter = new LineCounter();
  let redacted = "";
  let offset = 0;
  visit(parseDocument(text.replace(/\r(?!\n)/g, "\n"), { lineCounter, uniqueKeys: false }), {
    Scalar(role, { range, source = "" }, ancestors) {
      if (!range) return;
      const { line, col } = lineCounter.linePos(range[0]);
      const parent = ancestors.at(-1);
      const isName = role === "key" || (isPair(parent) && isScalar(parent.key) && parent.key.value === "use");
      let value = isName || isReference(source) ? source : maskSecrets(source);
      if (executorPositions.has(`${line}:${col}`)) value = value.replace(ASSIGNMENT_PATTERN, `$1${REDACTED}`);
      if (secretPositions.has(`${line}:${col}`)) value = REDACTED;
      // The range of a block scalar includes its final line break, which must be retained.
      const original = text.slice(range[0], range[1]).trimEnd();
      redacted += maskSecrets(text.slice(offset, range[0])) + (value === source ? original : JSON.stringify(value));
      offset = range[0] + original.length;
    },
  });
  return redacted + maskSecrets(text.slice(offset));
}
