import { quoteShellArgument } from "../common/format.ts";
import type { RunRecord } from "./run-record.ts";

/** Returns the pipeline and the flags that `options` records, as command-line arguments quoted for a POSIX shell. */
export function formatRunArguments({ pipeline, config, param, use, set, out, cache }: RunRecord["options"]): string {
  const flags = Object.entries({ config, param, use, set, out, cache }).flatMap(([name, values = []]) =>
    [values].flat().flatMap((value) => [`--${name}`, value]),
  );
  return [pipeline, ...flags].map(quoteShellArgument).join(" ");
}
