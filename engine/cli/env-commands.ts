import { LiveRun } from "../../cache/live-runs.ts";
import type { Catalog } from "../catalog/catalog.ts";
import { InputError, suggest } from "../common/errors.ts";
import { formatCount, formatTable } from "../common/format.ts";
import { formatCondaLock } from "../environments/conda-lock.ts";
import type { SoftwareRecord } from "../environments/plan-software.ts";
import { findRunRecord, isStepOrDescendant } from "../records/run-record.ts";
import { type PlanOptions, prepareRun, resolveCacheDirectory } from "../run/prepare.ts";

const describeSoftware = (record: SoftwareRecord) =>
  record.kind === "conda"
    ? `${formatCount(record.packages.length + record.pip.length, "package")} for ${record.platform}`
    : `${record.image}, with ${record.runtime}`;

/** Implements `segflow env install`, which installs the software of a pipeline's commands without running any task. */
export async function installSoftware(
  options: PlanOptions & { update?: boolean; json?: boolean },
  catalog: Catalog,
): Promise<void> {
  const mode = options.update ? "update" : "online";
  const { software, cacheDirectory } = await prepareRun(options, catalog, { mode, onStatus: console.error });
  const records = software.listRecords();
  if (records.length > 0) {
    const liveRun = new LiveRun(cacheDirectory);
    await software.installAll().finally(() => liveRun.end());
  }
  if (options.json) console.log(JSON.stringify(records));
  else if (records.length === 0) console.log('No step has "conda" or "container".');
  else console.log(formatTable(records.map((record) => [record.step, describeSoftware(record)])));
}

/**
 * Implements `segflow env lock`, which prints the lock file or the pinned image of `step` in a recorded run. `step` may
 * also be a step that uses a sub-pipeline.
 */
export function printLock(step: string, run: string, options: { cache?: string; index?: number }): void {
  const { id, software = [] } = findRunRecord(resolveCacheDirectory(options), run);
  const records = software.filter((record) => isStepOrDescendant(record.step, step));
  if (records.length === 0) {
    const steps = software.map((record) => record.step);
    throw new InputError(`In run ${id}, no step "${step}" has "conda" or "container". ${suggest(step, steps)}`);
  }
  const record = options.index ? records[options.index - 1] : records.length === 1 ? records[0] : undefined;
  if (!record) {
    const rows = records.map((entry, index) => [`${index + 1}`, entry.step, describeSoftware(entry)]);
    throw new InputError(`Select an environment of step "${step}" with --index:\n${formatTable(rows, "  ")}`);
  }
  if (record.kind === "conda") process.stdout.write(formatCondaLock(record));
  else if (record.pinnedImage) console.log(record.pinnedImage);
  else
    throw new InputError(
      `The image ${record.image} has no known digest in a registry. To pin it, keep its .sif file, or give "container" as NAME@sha256:DIGEST.`,
    );
}
