import { isDeepStrictEqual } from "node:util";
import { CST, type Document, isMap, isNode, isScalar, Lexer, type Pair, parseDocument } from "yaml";
import { normalizeYamlText } from "../../../engine/common/yaml-text.ts";
import type { Gates } from "../../../modules/data/gates.ts";

/** A fixed threshold. With neither `parent` nor `sample`, it applies to all cells. */
export interface ThresholdSetting {
  readonly marker: string;
  /** The population in which the threshold applies. */
  readonly parent?: string;
  readonly sample?: string;
  readonly value: number;
}

/** The contents of a section of the gates file. Numbers are strings, as in YAML's failsafe schema. */
type Section = Map<string, string | Section>;

export function listThresholdSettings({ nodes, thresholds, sampleThresholds = [] }: Gates): ThresholdSetting[] {
  return [
    ...thresholds.map(({ marker, parent, value }) => ({
      marker,
      ...(parent > 0 && { parent: nodes[parent].name }),
      value,
    })),
    ...sampleThresholds,
  ];
}

function buildSections(settings: readonly ThresholdSetting[], rootName: string): Record<string, Section> {
  const buildSection = (members: readonly ThresholdSetting[]): Section =>
    new Map(
      Array.from(
        Map.groupBy(members, ({ marker }) => marker),
        ([marker, group]): [string, string | Section] => {
          const entries = group.map(
            ({ parent, sample, value }) => [sample ?? parent ?? rootName, String(value)] as const,
          );
          const isGlobal = group.length === 1 && (group[0].sample ?? group[0].parent) === undefined;
          return [marker, isGlobal ? entries[0][1] : new Map(entries)];
        },
      ),
    );
  return {
    thresholds: buildSection(settings.filter(({ sample }) => sample === undefined)),
    sample_thresholds: buildSection(settings.filter(({ sample }) => sample !== undefined)),
  };
}

const getPairKey = ({ key }: Pair) => String(isScalar(key) ? key.value : key);

/** Makes the node at `path` equal to `expected`. Entries that are already equal keep their nodes and comments. */
function updateNode(document: Document, path: readonly string[], expected: string | Section): void {
  const node = document.getIn(path, true);
  if (typeof expected === "string") {
    if (!isScalar(node) || node.value === "" || Number(node.value) !== Number(expected)) document.setIn(path, expected);
  } else if (!isMap(node)) {
    document.setIn(path, document.createNode(expected));
  } else {
    node.items = node.items.filter((pair) => expected.has(getPairKey(pair)));
    for (const [key, value] of expected) updateNode(document, [...path, key], value);
  }
}

const parseText = (text: string): Document => parseDocument(text, { schema: "failsafe" });

/** Returns the offsets of the lines of the top-level entry `key`, or the end of `text` if there is no such entry. */
function findEntryRange(text: string, key: string): [start: number, end: number] {
  const { contents } = parseText(text);
  const pair = isMap(contents) ? contents.items.find((item) => getPairKey(item) === key) : undefined;
  if (!pair || !isNode(pair.key) || !isNode(pair.value)) return [text.length, text.length];
  return [pair.key.range?.[0] ?? 0, text.indexOf("\n", (pair.value.range?.[1] ?? 0) - 1) + 1];
}

const listComments = (text: string) =>
  Array.from(new Lexer().lex(text))
    .filter((token) => CST.tokenType(token) === "comment")
    .map((comment) => comment.trim());

/**
 * Returns the gates file `originalText` with exactly the thresholds `settings`. The text outside the sections that
 * change is kept verbatim. The comment of a removed entry moves to the end of the file.
 */
export function updateThresholds(
  originalText: string,
  settings: readonly ThresholdSetting[],
  rootName: string,
): string {
  const sourceText = normalizeYamlText(originalText).replaceAll("\r\n", "\n").replace(/\n?$/, "\n");
  let text = sourceText;
  for (const [key, section] of Object.entries(buildSections(settings, rootName))) {
    const document = parseText(text);
    const serialize = () => document.toString({ lineWidth: 0 });
    const unchangedText = serialize();
    if (section.size > 0) updateNode(document, [key], section);
    else document.delete(key);
    const updatedText = serialize();
    if (updatedText === unchangedText) continue;
    const [start, end] = findEntryRange(text, key);
    const splicedText = text.slice(0, start) + updatedText.slice(...findEntryRange(updatedText, key)) + text.slice(end);
    // Splicing is invalid in some layouts, such as a top-level map in flow style.
    const splicedDocument = parseText(splicedText);
    const isSpliceValid =
      splicedDocument.errors.length === 0 && isDeepStrictEqual(splicedDocument.toJS(), document.toJS());
    text = isSpliceValid ? splicedText : updatedText;
  }
  const keptComments = new Set(listComments(text));
  text += listComments(sourceText)
    .flatMap((comment) => (keptComments.has(comment) ? [] : `${comment}\n`))
    .join("");
  return originalText.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
}
