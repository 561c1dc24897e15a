import type { PackageListRow } from "../../cache/cache-index.ts";
import { formatTruncatedList } from "../common/format.ts";
import { isObject } from "../common/objects.ts";
import { SOFTWARE_KINDS } from "../environments/plan-software.ts";
import type { Task } from "../plan/task.ts";

const MAX_LISTED_PACKAGES = 4;

/** The keyed parameter of a command that maps the name of each conda package to its version, build and hash. */
export const PACKAGES_PARAM = SOFTWARE_KINDS.conda.keyedParam;

/** Returns the specs that a command requests, and the solved packages unless the environment is not yet solved. */
export function getPackageList({ params, packageSpecs = [] }: Task): PackageListRow {
  const packages = params[PACKAGES_PARAM];
  return {
    specs: packageSpecs,
    packages: isObject(packages) ? (packages as Record<string, string>) : undefined,
  };
}

/**
 * Describes how two package lists differ, such as `scanpy 1.11.4 -> 1.11.5`. Packages whose spec changed come first.
 */
export function describePackageChanges(before: PackageListRow, after: PackageListRow): string {
  const addedSpecs = after.specs.filter((spec) => !before.specs.includes(spec));
  const removedSpecs = before.specs.filter((spec) => !after.specs.includes(spec));
  if (!before.packages || !after.packages) {
    const [from, to] = [removedSpecs, addedSpecs].map(
      (specs) => formatTruncatedList(specs, MAX_LISTED_PACKAGES) || "(none)",
    );
    return from === to ? "not solved yet" : `${from} -> ${to}, not solved yet`;
  }
  const [previous, current] = [before.packages, after.packages].map((packages) => new Map(Object.entries(packages)));
  const specWords = new Set([...addedSpecs, ...removedSpecs].flatMap((spec) => spec.split(/[^\w.-]+/)));
  const descriptions = [...new Set([...previous.keys(), ...current.keys()])]
    .filter((name) => previous.get(name) !== current.get(name))
    .sort((a, b) => Number(specWords.has(b)) - Number(specWords.has(a)))
    .map((name) => {
      const builds = [previous, current].map((packages) => packages.get(name) ?? "(none)");
      const versions = builds.map((build) => build.split(" ")[0]);
      return `${name} ${(versions[0] === versions[1] ? builds : versions).join(" -> ")}`;
    });
  return formatTruncatedList(descriptions, MAX_LISTED_PACKAGES);
}
