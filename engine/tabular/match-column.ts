import { distance } from "fastest-levenshtein";

/** Words that qualify a column name without changing its subject, as in "Patient ID" and "Image path". */
const IDENTIFIER_WORD = /^(ids?|identifier|name|no|nr|num|number|code|label)$/;
const PATH_WORD = /^(path|file|filename|filepath)$/;
const UNIT_WORD = /^(in|sq|square|[cmuμ]?m2?|2|px2?|pixels?|microns?2?)$/;
/** Minimum length of a word in which one edit is more likely to be a typing error than a different word. */
const MIN_MISSPELLED_LENGTH = 5;

/** Splits `name` into lowercase words at whitespace, punctuation and camelCase boundaries. */
function splitWords(name: string): string[] {
  const spacedName = name.normalize("NFKC").replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ");
  return spacedName.toLowerCase().match(/[\p{L}\p{N}+%]+/gu) ?? [];
}

/**
 * Returns whether the header field `candidate` is a spelling of the column `name`. Letter case, spacing and punctuation
 * are ignored, as is a suffix such as "path" if `isFile` is set, and a suffix such as "ID" otherwise.
 */
export function isColumnSpelling(candidate: string, name: string, isFile = false): boolean {
  const [candidateText, nameText] = [candidate, name].map((text) => splitWords(text).join(""));
  if (nameText === "" || !candidateText.startsWith(nameText)) return false;
  const suffix = candidateText.slice(nameText.length);
  return suffix === "" || (isFile ? PATH_WORD : IDENTIFIER_WORD).test(suffix);
}

/** Returns whether two lowercase words differ by one insertion, deletion, substitution or transposition. */
export function isMisspelling(first: string, second: string): boolean {
  if (first[0] !== second[0] || Math.max(first.length, second.length) < MIN_MISSPELLED_LENGTH) return false;
  const sortLetters = (word: string) => [...word].sort().join("");
  return distance(first, second) === (sortLetters(first) === sortLetters(second) ? 2 : 1);
}

/**
 * Returns whether the header field `candidate` may mean the column `name`: it is a misspelling of `name`, or its head
 * noun is one of `synonyms`. The head noun of "Tissue area (µm²)" is "area", and that of "Patient age" is "age".
 */
export function isSimilarColumn(candidate: string, name: string, synonyms: readonly string[]): boolean {
  const words = splitWords(candidate.replace(/(?!^)[([].*/s, "")).filter(
    (word) => ![IDENTIFIER_WORD, PATH_WORD, UNIT_WORD].some((pattern) => pattern.test(word)),
  );
  const headNoun = words.at(-1) ?? "";
  const nameText = splitWords(name).join("");
  return (
    words.join("") === nameText ||
    isMisspelling(words.join(""), nameText) ||
    synonyms.some((synonym) => isColumnSpelling(headNoun, synonym) || headNoun === `${synonym}s`)
  );
}
