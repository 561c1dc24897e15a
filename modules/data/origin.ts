// A mask that was matched to a reference has the origin `ID<REFERENCE_ID`. It contains the reference's labels plus new
// labels, so it shares labels with the reference, but not with other masks that were matched to the same reference.

const REFERENCE_SEPARATOR = "<";

const getMaskId = (origin: string) => origin.split(REFERENCE_SEPARATOR)[0];
const getReferenceId = (origin: string): string | undefined => origin.split(REFERENCE_SEPARATOR)[1];

/** Returns the origin of a mask after it has been relabeled to match the mask whose origin is `reference`. */
export function createMatchedOrigin(origin: string, reference: string): string {
  return `${getMaskId(origin)}${REFERENCE_SEPARATOR}${getMaskId(reference)}`;
}

/**
 * Returns whether every element of `origins` is compatible with some element of `otherOrigins`. Two origins are
 * compatible if each label identifies the same cell in both masks.
 */
export function hasCompatibleLabels(origins: readonly string[], otherOrigins: readonly string[]): boolean {
  const [maskIds, referenceIds] = [new Set(otherOrigins.map(getMaskId)), new Set(otherOrigins.map(getReferenceId))];
  return origins.every(
    (origin) =>
      maskIds.has(getMaskId(origin)) ||
      maskIds.has(getReferenceId(origin) ?? "") ||
      referenceIds.has(getMaskId(origin)),
  );
}
