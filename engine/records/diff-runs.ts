import { formatTruncatedList } from "../common/format.ts";
import { describePresence, diffOutputs, type OutputDiffContext } from "./diff-outputs.ts";
import { listSoftwareEntries } from "./diff-software.ts";
import type { RecordedEnvironment } from "./environment-digests.ts";
import type { RunRecord } from "./run-record.ts";

const MAX_VALUE_LENGTH = 70;
const MAX_LISTED_VALUES = 6;

function formatValue(value: unknown): string {
  const text = value === undefined ? "(none)" : typeof value === "string" ? value : JSON.stringify(value);
  return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH - 3)}...` : text;
}

/** Returns a line for each entry of `getEntries` whose value differs between the two `runs`. */
function diffEntries(
  runs: readonly RunRecord[],
  getEntries: (run: RunRecord & RecordedEnvironment) => [string, unknown][],
  describeChange = (a: unknown, b: unknown) => `${formatValue(a)} -> ${formatValue(b)}`,
): string[] {
  const [before, after] = runs.map((run) => new Map(getEntries(run)));
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((name) => JSON.stringify(before.get(name)) !== JSON.stringify(after.get(name)))
    .map((name) => `${name}: ${describeChange(before.get(name), after.get(name))}`);
}

/** Lists the added and removed values of an axis, unless its values are only reordered. */
function describeAxisChange(before: unknown = [], after: unknown = []): string {
  const [previous, current] = [new Set(before as unknown[]), new Set(after as unknown[])];
  const changes = Object.entries({ added: current.difference(previous), removed: previous.difference(current) });
  const descriptions = changes.flatMap(([verb, values]) =>
    values.size > 0 ? `${verb} ${formatTruncatedList(Array.from(values, String), MAX_LISTED_VALUES)}` : [],
  );
  return descriptions.join("; ") || `${formatValue(before)} -> ${formatValue(after)}`;
}

/** Returns a line for each param and each axis that differs between the two `runs`. */
export function diffParamsAndAxes(runs: readonly RunRecord[]): { Params: string[]; Axes: string[] } {
  return {
    Params: diffEntries(runs, ({ pipeline }) => Object.entries(pipeline.params)),
    Axes: diffEntries(runs, ({ pipeline }) => Object.entries(pipeline.axes), describeAxisChange),
  };
}

/** Returns the differences between two runs, as lines of text by section heading. */
export async function diffRuns(
  first: RunRecord,
  second: RunRecord,
  context: OutputDiffContext,
): Promise<Record<string, string[]>> {
  const runs = [first, second];
  const commonSteps = Object.keys(first.steps).filter((step) => Object.hasOwn(second.steps, step));
  const sameModuleSteps = commonSteps.filter((step) => first.steps[step].module === second.steps[step].module);
  const listSettings = ({ steps, pipeline }: RunRecord) =>
    commonSteps.flatMap((step) =>
      Object.entries({ ...steps[step].with, ...pipeline.settings[step] })
        .filter(([key]) => key !== "env" || steps[step].module !== "command")
        .map(([key, value]): [string, unknown] => [`${step}.${key}`, value]),
    );
  return {
    ...diffParamsAndAxes(runs),
    Modules: [
      ...diffEntries(runs, ({ steps }) => Object.entries(steps).map(([name, { module }]) => [name, module])),
      ...diffEntries(
        runs,
        ({ steps }) => sameModuleSteps.map((name) => [name, steps[name].code]),
        () => "its code differs",
      ),
    ],
    Settings: diffEntries(runs, listSettings),
    Environment: diffEntries(runs, ({ environment = {} }) => Object.entries(environment), describePresence),
    Software: diffEntries(runs, listSoftwareEntries),
    Inputs: diffEntries(runs, ({ inputs }) => inputs.map(({ path, digest }) => [path, digest]), describePresence),
    Versions: diffEntries(runs, ({ versions }) =>
      Object.entries(versions).filter(([name]) => runs.every((run) => name in run.versions)),
    ),
    Outputs: await diffOutputs(runs, context),
  };
}
