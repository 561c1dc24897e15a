import { InputError, type Part } from "../../../engine/module/index.ts";

/** Returns the part's value on the `replicate` axis, or `index` + 1 if the part has no such axis. */
export function getReplicateName({ at: coordinates }: Part<unknown>, index: number): string {
  return String(new Map(coordinates).get("replicate") ?? index + 1);
}

/**
 * Loads the part for `sample`, and for `replicate` if it is specified. A part with no sample axis matches any sample.
 */
export function loadSamplePart<T>(
  port: string,
  parts: readonly Part<T>[],
  sample: string,
  replicate?: string,
): Promise<T> {
  const matchingPart = parts
    .filter(({ at: coordinates }) => String(new Map(coordinates).get("sample") ?? sample) === sample)
    .find((part, index) => replicate === undefined || getReplicateName(part, index) === replicate);
  if (matchingPart) return matchingPart.load();
  const description = `sample "${sample}"${replicate === undefined ? "" : ` in replicate ${replicate}`}`;
  throw new InputError(`"${port}" has no value for ${description}. Gather it over the same axes as the labels.`);
}
