import { closest, distance } from "fastest-levenshtein";

/**
 * An error in the user's input, as opposed to a bug. The command line prints its message without a stack trace, and
 * exits with status 2.
 */
export class InputError extends Error {
  override name = "InputError";
}

const MAX_LISTED_NAMES = 12;

/**
 * Returns a sentence to append to an error message about an unknown name.
 *
 * @param name The unknown name.
 * @param validNames The names that would be accepted.
 * @returns A suggestion of the closest name by Levenshtein distance, or a list of the valid names if none is similar
 * and there are at most 12.
 */
export function suggest(name: string, validNames: Iterable<string>): string {
  const names = [...new Set(validNames)];
  if (names.length === 0) return "There are none.";
  const lowercaseNames = names.map((validName) => validName.toLowerCase());
  const closestName = closest(name.toLowerCase(), lowercaseNames);
  const isSimilar = distance(name.toLowerCase(), closestName) <= Math.max(2, name.length / 2);
  if (isSimilar || names.length > MAX_LISTED_NAMES)
    return `Did you mean "${names[lowercaseNames.indexOf(closestName)]}"?`;
  return `Choose from: ${names.join(", ")}.`;
}
