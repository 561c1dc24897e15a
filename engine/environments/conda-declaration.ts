import { hash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { formatPath, SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { createTextDecoder } from "../common/text-decoder.ts";
import { removeUrlCredentials } from "../common/url-credentials.ts";
import { toPlainData } from "../pipeline/node.ts";
import { isFile } from "../pipeline/paths.ts";
import { parseYamlText } from "../pipeline/yaml.ts";
import { type CondaLock, getCondaPlatform, parsePackageEntry } from "./conda-lock.ts";

/** The requirements of a Conda environment, which a solver turns into a `CondaLock`. */
export interface CondaRequest {
  readonly channels: readonly string[];
  readonly dependencies: readonly string[];
  /** The lines of a pip requirements file. Their paths are relative to `directory`. */
  readonly pip: readonly string[];
  readonly directory: string;
}

interface LockedPackage {
  readonly name: string;
  readonly manager: string;
  readonly platform: string;
  readonly url: string;
  readonly category?: string;
  readonly hash?: { readonly md5?: string; readonly sha256?: string };
  readonly dependencies?: Readonly<Record<string, string>>;
  readonly source?: { readonly url: string };
}

const MAX_FILE_BYTES = 32 << 20;
const DEFAULT_CHANNEL = "conda-forge";
const ENVIRONMENT_FILE_KEYS = ["name", "prefix", "channels", "dependencies", "platforms", "category"];
/** Matches `[CHANNEL::]NAME[CONSTRAINT]`, which cannot be mistaken for a command-line option or a package file. */
const PACKAGE_SPEC_PATTERN = /^(?!-)(\S+::)?\w[\w.-]*([\s=<>!~[].*)?(?<!\.conda|\.tar\.bz2)$/;
const PACKAGE_URL_PATTERN = /^\w+:\/\/\S+\/[^/\s]+\.(conda|tar\.bz2)(#([0-9a-f]{32}){1,2})?$/;
const PINNED_PIP_PATTERN = /^\w[\w.-]* @ (\w+:\/\/\S+#sha256=[0-9a-f]{64}\S*|git\+\S+@[0-9a-f]{40}(#\S+)?)$/;

const toList = (value: unknown) =>
  [value].flat(Number.POSITIVE_INFINITY).filter((item) => item !== null && item !== undefined);
const quoteEntry = (entry: unknown) => removeUrlCredentials(JSON.stringify(entry));

/** Returns the items of `value`, which is the list `key` of an environment file, without the empty ones. */
function listStrings(key: string, value: unknown, location: SourceLocation): string[] {
  return toList(value).map((item) => {
    if (typeof item === "string") return item;
    throw new SourceError(location, `${quoteEntry(item)} under "${key}" is not a string. Put it in quotes.`);
  });
}

function validateSpecs(specs: readonly unknown[], location: SourceLocation): string[] {
  if (specs.length === 0) throw new SourceError(location, "the Conda environment lists no packages.");
  return specs.map((spec) => {
    if (typeof spec === "string" && PACKAGE_SPEC_PATTERN.test(spec.trim())) return spec.trim();
    throw new SourceError(location, `${quoteEntry(spec)} is not a Conda package, such as "scanpy=1.12".`);
  });
}

/** Parses the content of an `environment.yml` file. */
function parseEnvironment(environment: Record<string, unknown>, location: SourceLocation): CondaRequest {
  for (const key of Object.keys(environment).filter((key) => !ENVIRONMENT_FILE_KEYS.includes(key))) {
    const advice = key === "variables" ? `Set them under the step's "env".` : suggest(key, ENVIRONMENT_FILE_KEYS);
    throw new SourceError(location, `a Conda environment can't have the key "${key}". ${advice}`);
  }
  const { pipSections = [], specs = [] } = Object.groupBy(toList(environment.dependencies), (entry) =>
    typeof entry === "object" && entry !== null && "pip" in entry ? "pipSections" : "specs",
  );
  const pip = pipSections.flatMap((section) => listStrings("pip", (section as { pip: unknown }).pip, location));
  const dependencies = validateSpecs(pip.length > 0 ? [...specs, "pip"] : specs, location);
  const declaredChannels = listStrings("channels", environment.channels, location)
    .filter((channel) => channel !== "nodefaults")
    .map((channel) =>
      /^\.{0,2}\//.test(channel) ? pathToFileURL(resolve(location.directory, channel)).href : channel,
    );
  // The channel in a package such as `bioconda::NAME` may also have that package's dependencies.
  const specChannels = dependencies.flatMap((spec) => /^\S+(?=::)/.exec(spec) ?? []);
  const channels = new Set([...(declaredChannels.length > 0 ? declaredChannels : [DEFAULT_CHANNEL]), ...specChannels]);
  return { channels: [...channels], dependencies, pip, directory: location.directory };
}

/** Returns `entry` with a hash if it is a local file, because such a file can be replaced under the same name. */
function addLocalHash(entry: string, location: SourceLocation): string {
  if (!entry.startsWith("file://") || entry.includes("#")) return entry;
  if (!isFile(fileURLToPath(entry))) throw new SourceError(location, `the package ${entry} does not exist.`);
  return `${entry}#${hash("md5", readFileSync(fileURLToPath(entry)))}`;
}

function createLock(entries: readonly string[], pip: readonly string[], location: SourceLocation): CondaLock {
  const platform = getCondaPlatform();
  if (entries.length === 0) throw new SourceError(location, `the lock file lists no packages for ${platform}.`);
  const packages = entries.map((text) => {
    const entry = text.replace("#sha256:", "#");
    if (!PACKAGE_URL_PATTERN.test(entry) || !URL.canParse(entry))
      throw new SourceError(location, `${quoteEntry(text)} is not the URL of a Conda package.`);
    const entryPlatform = parsePackageEntry(entry).platform;
    if (entryPlatform !== platform && /^(linux|osx|win)-\w+$/.test(entryPlatform))
      throw new SourceError(
        location,
        `the lock file is for ${entryPlatform}, and this machine is ${platform}. Use the list of packages that it was made from, or a conda-lock file with both platforms.`,
      );
    return addLocalHash(entry, location);
  });
  for (const [name, { length }] of Map.groupBy(packages, (entry) => parsePackageEntry(entry).name))
    if (length > 1) throw new SourceError(location, `the lock file lists "${name}" twice.`);
  for (const requirement of pip.filter((requirement) => !PINNED_PIP_PATTERN.test(requirement)))
    throw new SourceError(
      location,
      `the pip package ${quoteEntry(requirement)} is not pinned as "NAME @ URL#sha256=HASH" or "NAME @ git+URL@COMMIT".`,
    );
  return { platform, packages, pip };
}

/** Parses conda-lock's YAML, and returns this platform's main packages with each one after its dependencies. */
function parseUnifiedLock(document: Record<string, unknown>, location: SourceLocation): CondaLock {
  if (document.version !== 1 || !Array.isArray(document.package))
    throw new SourceError(location, "only version 1 of conda-lock's format is supported.");
  const { conda = [], pip = [] } = Object.groupBy(
    (document.package as LockedPackage[]).filter(
      (entry) => entry?.platform === getCondaPlatform() && (entry.category ?? "main") === "main",
    ),
    ({ manager }) => (manager === "pip" ? "pip" : "conda"),
  );
  const unvisited = new Map(conda.map((entry) => [entry.name, entry]));
  const listWithDependencies = (name: string): string[] => {
    const entry = unvisited.get(name);
    if (!entry) return [];
    unvisited.delete(name);
    const packageHash = entry.hash?.md5 || entry.hash?.sha256;
    const dependencies = Object.keys(entry.dependencies ?? {}).flatMap(listWithDependencies);
    return [...dependencies, `${entry.url}${packageHash ? `#${packageHash}` : ""}`];
  };
  const requirements = pip.map(({ name, url, hash, source }) => {
    const location = String(source?.url ?? url);
    return `${name} @ ${location.startsWith("git+") ? location : `${location.split("#")[0]}#sha256=${hash?.sha256}`}`;
  });
  return createLock([...unvisited.keys()].flatMap(listWithDependencies), requirements, location);
}

function readCondaFile(path: string): CondaRequest | CondaLock {
  const location = { source: formatPath(path), directory: dirname(path) };
  if (statSync(path).size > MAX_FILE_BYTES)
    throw new SourceError(location, `the file is over the limit of ${MAX_FILE_BYTES >> 20} MiB.`);
  const text = createTextDecoder(location.source)(readFileSync(path));
  const lines = text.split(/[\r\n]+/).map((line) => line.trim());
  const entries = lines.map((line) => line.replace(/(^|\s+)#.*/, "")).filter(Boolean);
  if (entries.includes("@EXPLICIT")) {
    const pip = lines.flatMap((line) => /^# pip (\S+ (@|===?) .*)/.exec(line)?.[1] ?? []);
    return createLock(entries.toSpliced(entries.indexOf("@EXPLICIT"), 1), pip, location);
  }
  if (!/\.ya?ml$/i.test(path) && !entries.some((line) => /^\w+:(\s|$)/.test(line)))
    return parseEnvironment({ dependencies: entries }, location);
  const root = parseYamlText(text, location);
  if (root.kind !== "map") throw new SourceError(location, `an environment file needs the key "dependencies".`);
  const document = toPlainData(root) as Record<string, unknown>;
  return "package" in document || "packages" in document
    ? parseUnifiedLock(document, location)
    : parseEnvironment(document, location);
}

/**
 * Parses the value of `conda`: the absolute path of a file, packages in a list or separated by spaces, or the content of
 * an environment file.
 */
export function parseCondaDeclaration(value: unknown, location: SourceLocation): CondaRequest | CondaLock {
  if (typeof value === "string" && isAbsolute(value)) return readCondaFile(value);
  // A space before a version, as in `python >=3.12`, does not start a new package.
  const specs = typeof value === "string" ? value.trim().split(/\s+(?=[a-z_])/i) : value;
  return parseEnvironment(
    Array.isArray(specs) ? { dependencies: specs } : (specs as Record<string, unknown>),
    location,
  );
}
