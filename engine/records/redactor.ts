import { existsSync } from "node:fs";
import { dirname, isAbsolute } from "node:path";
import { collectSecrets, createSecretMasker, listTaskVariables } from "../command/secrets.ts";
import { mapValues } from "../common/objects.ts";
import { removeUrlCredentials } from "../common/url-credentials.ts";
import type { CompiledPipeline } from "../pipeline/model.ts";
import { createMapNode, type DataNode, getSourceText } from "../pipeline/node.ts";
import { type PipelineOptions, parseSetOption } from "../pipeline/options.ts";
import { parseYamlText } from "../pipeline/yaml.ts";
import type { Task } from "../plan/task.ts";
import { REDACTED, redactYaml } from "./redact-yaml.ts";
import type { RunRecord } from "./run-record.ts";
import { isReference, SecretSources } from "./secret-sources.ts";

type PlainObject = Record<string, unknown>;

/** Matches the keys under which a YAML file can set an environment variable. Other files need not be parsed again. */
const ENVIRONMENT_KEY_PATTERN = /\b(env|inherit|setup|sbatch|gpu_sbatch)\b/;

/** Applies `convert` to each scalar of the plain data `value`. */
function mapScalars<Value>(value: Value, convert: (scalar: unknown) => unknown): Value {
  if (typeof value !== "object" || value === null) return convert(value) as Value;
  const mapMember = (member: unknown) => mapScalars(member, convert);
  return (Array.isArray(value) ? value.map(mapMember) : mapValues(value as PlainObject, mapMember)) as Value;
}

const removeScalarCredentials = (scalar: unknown) =>
  typeof scalar === "string" ? removeUrlCredentials(scalar) : scalar;

/** Returns the config that is equivalent to the `--set` option `text`. */
function convertSetOption(text: string): DataNode {
  const { name, changes, location } = parseSetOption(text);
  return createMapNode(location, { steps: createMapNode(location, { [name]: changes }) });
}

/**
 * Removes the values of commands' environment variables from what a run stores or prints. A value is replaced wherever
 * it is declared. If it is distinctive, it is also masked wherever else it occurs. Axis values are exempt, because they
 * label tasks and outputs. The credentials in URLs, such as those of Conda channels, are removed too.
 */
export class Redactor {
  private readonly documents = new Map<string, DataNode>();
  private readonly sources: SecretSources;
  private readonly maskSecrets: (text: string) => string;
  private readonly hasSecrets: boolean;
  private readonly pipeline: CompiledPipeline;
  private readonly tasks: readonly Task[];

  /** `files` maps the path of each YAML file to its text. */
  constructor(
    pipeline: CompiledPipeline,
    tasks: readonly Task[],
    files: ReadonlyMap<string, string>,
    { param = [], set = [] }: PipelineOptions,
  ) {
    this.pipeline = pipeline;
    this.tasks = tasks;
    const texts = [...files.values(), ...param, ...set];
    const hasUrlCredentials = texts.some((text) => removeUrlCredentials(text) !== text);
    if (hasUrlCredentials || texts.some((text) => ENVIRONMENT_KEY_PATTERN.test(text)))
      for (const [path, text] of files)
        this.documents.set(path, parseYamlText(text, { source: path, directory: dirname(path) }));
    const stepNames = pipeline.steps.map(({ name }) => name);
    this.sources = new SecretSources([...this.documents.values(), ...set.map(convertSetOption)], stepNames);
    const secrets = new Map(collectSecrets(tasks.flatMap(listTaskVariables)));
    if (secrets.size > 0)
      for (const value of pipeline.axes.flatMap((axis) => axis.values)) secrets.delete(getSourceText(value));
    // A path such as the value of HOME is not masked inside other paths, which must remain usable.
    for (const value of secrets.keys()) if (isAbsolute(value) && existsSync(value)) secrets.delete(value);
    this.hasSecrets = secrets.size > 0 || hasUrlCredentials;
    const maskVariables = createSecretMasker(secrets);
    this.maskSecrets = (text) => removeUrlCredentials(maskVariables(text));
  }

  /**
   * Redacts each `$pipeline` summary in place, because reports print it, and sets `secretParams` on the tasks that
   * receive a secret in any parameter.
   */
  redactPlan(): void {
    const commandSteps = new Set(this.pipeline.steps.flatMap(({ name, module }) => (module.isCommand ? name : [])));
    for (const [prefix, { params, settings }] of this.pipeline.summaries) {
      for (const values of [params, settings]) Object.assign(values, mapScalars(values, removeScalarCredentials));
      for (const name in params) if (this.sources.paramNames.has(name)) params[name] = this.maskData(params[name]);
      for (const name in settings)
        if (commandSteps.has(prefix + name))
          settings[name] = { ...this.maskData(settings[name]), env: mapScalars(settings[name].env, () => REDACTED) };
    }
    if (!this.hasSecrets) return;
    for (const task of this.tasks) {
      const secretParams = Object.keys(task.params).filter((name) => {
        const text = JSON.stringify(task.params[name]);
        return name !== "env" && this.maskSecrets(text) !== text;
      });
      if (secretParams.length > 0) Object.assign(task, { secretParams });
    }
  }

  redactFile(path: string, text: string): string {
    const document = this.documents.get(path);
    return document ? redactYaml(text, document, this.sources, this.maskSecrets) : text;
  }

  redactRecord(record: RunRecord): RunRecord {
    const { options, pipeline, steps, failures } = record;
    const { sources } = this;
    const redactLiteral = (value: unknown) => (value === null || isReference(value) ? value : REDACTED);
    const redactOption = (text: string, isSecret: (name: string) => boolean) => {
      const name = text.slice(0, text.indexOf("="));
      const value = text.slice(name.length + 1);
      return isSecret(name) || this.maskSecrets(value) !== value ? `${name}=${REDACTED}` : text;
    };
    const isSecretSetting = (name: string) => sources.isSecretArgument(...(name.split(".") as [string, string]));
    const params = Object.entries(pipeline.params).map(([name, value]) => [
      name,
      value !== null && sources.paramNames.has(name) ? REDACTED : this.maskData(value),
    ]);
    return {
      ...record,
      options: {
        ...options,
        param: options.param?.map((text) => redactOption(text, (name) => sources.paramNames.has(name))),
        set: options.set?.map((text) => redactOption(text, isSecretSetting)),
      },
      pipeline: { ...pipeline, params: Object.fromEntries(params), settings: this.maskData(pipeline.settings) },
      steps: mapValues(steps, (step) => {
        const env = step.with.env && mapScalars(step.with.env, redactLiteral);
        return { ...step, with: { ...this.maskData(step.with), env } };
      }),
      failures: this.maskData(failures),
    };
  }

  /** Returns the plain data `value` with each distinctive secret masked. */
  maskData<Value>(value: Value): Value {
    return mapScalars(value, (scalar) => {
      const masked = this.maskSecrets(String(scalar));
      return masked === String(scalar) || isReference(scalar) ? scalar : masked;
    });
  }
}
