import { createReadStream, createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Task } from "../plan/task.ts";

/** The file mode of a log, which only its owner may read. */
export const PRIVATE_FILE_MODE = 0o600;
const SECRET_NAME_PATTERN = /(token|secret|pass(word|wd|phrase)?|pwd|key|credentials?|auth|pin)(_|$)/i;

/** The names of environment variables, by the values that must be masked. */
export type Secrets = ReadonlyMap<string, string>;

/** The parameters of a command that determine its environment. */
export interface EnvironmentParams {
  readonly env: Readonly<Record<string, unknown>>;
  readonly inherit: readonly string[];
}

/** Returns the variables that a command declares or lists in `inherit`. An unset variable is undefined. */
export function listVariables({ env, inherit }: EnvironmentParams): [name: string, value: string | undefined][] {
  const inheritedEntries = inherit.map((name) => [name, process.env[name]] as const);
  return [
    ...new Map([...inheritedEntries, ...Object.entries(env).map(([name, value]) => [name, `${value}`] as const)]),
  ];
}

/** Returns the variables of `task` as `listVariables` does, or none if the task is not a command. */
export function listTaskVariables({ operation, params }: Task): ReturnType<typeof listVariables> {
  const isCommand = operation.kind === "module" && operation.module.isCommand;
  return isCommand ? listVariables(params as unknown as EnvironmentParams) : [];
}

/** Returns whether `value` is distinctive enough to be masked. Masking a value such as `1` would garble other text. */
function isMaskable(name: string, value: string): boolean {
  if (/^\s*(true|false)?\s*$/i.test(value)) return false;
  return SECRET_NAME_PATTERN.test(name) ? value.length >= 4 : value.length >= (Number.isNaN(Number(value)) ? 6 : 10);
}

/** Returns the maskable values of `variables`, each verbatim, trimmed and with JSON's escape sequences. */
export function collectSecrets(variables: Iterable<readonly [name: string, value: string | undefined]>): Secrets {
  const secrets = new Map<string, string>();
  for (const [name, value = ""] of variables)
    for (const text of [value, value.trim(), JSON.stringify(value).slice(1, -1)])
      if (isMaskable(name, text)) secrets.set(text, name);
  return secrets;
}

/** Returns a pattern that matches the longest secret at each position. */
function createSecretPattern(secrets: Secrets): RegExp {
  const values = [...secrets.keys()].sort((a, b) => b.length - a.length);
  return new RegExp(values.map((value) => RegExp.escape(value)).join("|") || "(?!)", "g");
}

const formatMask = (name: string | undefined) => `\${${name}}`;

/** Returns a function that replaces each of `secrets` in a text with `${NAME}`. */
export function createSecretMasker(secrets: Secrets): (text: string) => string {
  const pattern = createSecretPattern(secrets);
  return (text) => text.replace(pattern, (value) => formatMask(secrets.get(value)));
}

/** Copies the log at `source` to the private file `target` in constant memory, with `secrets` masked. */
export async function copyMaskedLog(source: string, target: string, secrets: Secrets): Promise<void> {
  // Latin-1 maps each byte to one character, so the log need not be valid UTF-8.
  const toLatin1 = (text: string) => Buffer.from(text).toString("latin1");
  const byteSecrets = new Map(Array.from(secrets, ([value, name]) => [toLatin1(value), toLatin1(name)]));
  const [pattern, maskSecrets] = [createSecretPattern(byteSecrets), createSecretMasker(byteSecrets)];
  const maxLength = byteSecrets.keys().reduce((length, value) => Math.max(length, value.length), 0);
  await pipeline(
    async function* () {
      let pending = "";
      for await (const chunk of createReadStream(source, "latin1")) {
        pending += chunk;
        // The last `maxLength` characters are held back, because they may be the prefix of a secret.
        let end = Math.max(0, pending.length - maxLength);
        for (const match of pending.matchAll(pattern))
          if (match.index < end) end = Math.max(end, match.index + match[0].length);
        yield Buffer.from(maskSecrets(pending.slice(0, end)), "latin1");
        pending = pending.slice(end);
      }
      yield Buffer.from(maskSecrets(pending), "latin1");
    },
    createWriteStream(target, { mode: PRIVATE_FILE_MODE }),
  );
}
