import { formatRunArguments } from "../../engine/records/run-arguments.ts";
import type { RunRecord } from "../../engine/records/run-record.ts";

export type RecordedOptions = RunRecord["options"];

/** An option that makes a rerun read a file that the viewer saved. */
export interface OptionOverride {
  readonly option: "param" | "set";
  readonly name: string;
  readonly path: string;
}

/** Returns `options` with each of `overrides` in place of an earlier option of the same name. */
export function applyOverrides(options: RecordedOptions, overrides: readonly OptionOverride[]): RecordedOptions {
  const settings = { param: options.param, set: options.set };
  for (const { option, name, path } of overrides) {
    // An option's value is YAML, so a path with other characters has to be a quoted scalar.
    const value = /^[\w./][\w./-]*$/.test(path) ? path : JSON.stringify(path);
    const otherSettings = settings[option]?.filter((setting) => !setting.startsWith(`${name}=`)) ?? [];
    settings[option] = [...otherSettings, `${name}=${value}`];
  }
  return { ...options, ...settings };
}

/** Returns the `segflow run` command for `options`, quoted for a POSIX shell. */
export function formatCommandLine(options: RecordedOptions): string {
  return `segflow run ${formatRunArguments(options)}`;
}
