import { listPackageVersions } from "../environments/conda-lock.ts";
import type { RunRecord } from "./run-record.ts";

/** Returns the version of each Conda or pip package and the digest of each image, by step and name. */
export function listSoftwareEntries({ software = [] }: RunRecord): [name: string, versions: string][] {
  const entries = software.flatMap((record) =>
    Object.entries(record.kind === "conda" ? listPackageVersions(record) : { image: record.digest.slice(0, 19) }).map(
      ([name, version]) => ({ name: `${record.step}.${name}`, version }),
    ),
  );
  return Array.from(
    Map.groupBy(entries, ({ name }) => name),
    ([name, group]) => [name, [...new Set(group.map(({ version }) => version))].join(", ")],
  );
}
