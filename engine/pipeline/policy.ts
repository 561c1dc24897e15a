import type { ExecutionPolicy } from "./model.ts";
import { type MapEntries, toPlainObject } from "./node.ts";

const SECONDS_PER_UNIT: Record<string, number> = { ms: 0.001, s: 1, m: 60, min: 60, h: 3600, d: 86_400 };

/** Parses a size such as "4 GB" into bytes. Returns NaN if `text` is invalid. Units are powers of 1024, as in Slurm. */
export function parseByteSize(text: string): number {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([kmgt]?)i?b?$/i.exec(text) ?? [];
  return Math.round(Number(amount) * 1024 ** (unit ? "kmgt".indexOf(unit.toLowerCase()) + 1 : 0));
}

/** Parses a duration such as "1h 30m" into seconds. Returns NaN if `text` is invalid. */
export function parseDurationSeconds(text: string): number {
  const termPattern = /(\d+(?:\.\d+)?) ?(ms|min|s|m|h|d) ?/g;
  if (text === "" || text.replace(termPattern, "") !== "") return Number.NaN;
  return [...text.matchAll(termPattern)].reduce(
    (sum, [, amount, unit]) => sum + Number(amount) * SECONDS_PER_UNIT[unit],
    0,
  );
}

interface PolicySettings {
  resources?: { cpus?: number; memory?: string; time?: string; gpus?: number };
  retries?: number;
  keep?: boolean;
}

/** Returns the policy of a step: its `settings`, with defaults from the policy of the enclosing sub-pipeline step. */
export function resolveExecutionPolicy(settings: MapEntries, parentPolicy: ExecutionPolicy): ExecutionPolicy {
  const { resources = {}, retries, keep } = toPlainObject(settings) as PolicySettings;
  return {
    resources: {
      cpus: resources.cpus ?? parentPolicy.resources.cpus,
      memoryBytes: resources.memory ? parseByteSize(resources.memory) : parentPolicy.resources.memoryBytes,
      seconds: resources.time ? parseDurationSeconds(resources.time) : parentPolicy.resources.seconds,
      gpus: resources.gpus ?? parentPolicy.resources.gpus,
    },
    retries: retries ?? parentPolicy.retries,
    keep: keep ?? parentPolicy.keep,
  };
}
