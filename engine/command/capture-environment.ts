import { digestValue } from "../../cache/digest.ts";
import { SourceError } from "../common/diagnostics.ts";
import type { Step } from "../pipeline/model.ts";
import type { Task } from "../plan/task.ts";
import { buildEnvironment } from "./process.ts";
import { collectSecrets, createSecretMasker, type EnvironmentParams, listVariables } from "./secrets.ts";

const PROBE_TIMEOUT_MS = 120_000;

interface ProbeParams extends EnvironmentParams {
  readonly version?: unknown[];
}

async function probeVersion({ version = [], env, inherit }: ProbeParams, step: Step): Promise<string> {
  const { execa } = await import("execa");
  const location = step.args.get("version")?.location ?? step.location;
  const [program, ...args] = version.map(String);
  const options = {
    cwd: location.directory,
    env: buildEnvironment(env, inherit),
    extendEnv: false,
    timeout: PROBE_TIMEOUT_MS,
  };
  const { failed, shortMessage, stdout, stderr } = await execa(program, args, {
    ...options,
    stdin: "ignore",
    reject: false,
  });
  const maskSecrets = createSecretMasker(collectSecrets(listVariables({ env, inherit })));
  if (failed)
    throw new SourceError(
      location,
      `the version probe of step "${step.name}" failed. ${maskSecrets(`${shortMessage}\n${stderr}`)}`.trim(),
    );
  // stderr is used only if stdout is empty: some programs print their version to stderr, but others print timestamped
  // warnings to it.
  return maskSecrets(stdout.trim() || stderr.trim());
}

/**
 * Adds the output of the version probe and the inherited environment variables to the params of each command task, so
 * that they are part of its cache key.
 */
export async function captureEnvironment(tasks: readonly Task[], steps: readonly Step[]): Promise<void> {
  const commandSteps = new Map(steps.filter(({ module }) => module.isCommand).map((step) => [step.name, step]));
  const versions = new Map<string, string>();
  for (const { step: name = "", params } of tasks) {
    const step = commandSteps.get(name);
    if (!step) continue;
    const environmentParams = params as unknown as ProbeParams;
    if (environmentParams.version) {
      const key = JSON.stringify([
        step.args.get("version")?.location.directory,
        environmentParams.version,
        environmentParams.env,
        environmentParams.inherit,
      ]);
      versions.set(key, versions.get(key) ?? (await probeVersion(environmentParams, step)));
      Object.assign(params, { "tool version": versions.get(key) });
    }
    // Only a digest is stored, because the values may be secrets and params are written to the run record.
    const inheritedValues = environmentParams.inherit.map((variable) => process.env[variable]);
    if (inheritedValues.length > 0)
      Object.assign(params, { "inherited environment": digestValue("environment", inheritedValues) });
  }
}
