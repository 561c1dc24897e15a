import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type Digest, digestFile } from "../../cache/digest.ts";
import { SourceError } from "../common/diagnostics.ts";
import { isFile } from "../pipeline/paths.ts";
import type { CondaRequest } from "./conda-declaration.ts";
import type { SoftwareContext } from "./software.ts";
import { runTool } from "./tools.ts";

/** An item of `install` in version 1 of pip's installation report. */
interface ReportedPackage {
  readonly metadata: { readonly name: string };
  readonly download_info: {
    readonly url: string;
    readonly subdirectory?: string;
    readonly archive_info?: { readonly hashes?: { readonly sha256?: string } };
    readonly vcs_info?: { readonly vcs: string; readonly commit_id: string };
  };
}

/** Matches a line that includes a requirements or constraints file. */
const INCLUDE_PATTERN = /^\s*(-[rc]|--requirement|--constraint)[\s=]*(?:file:(?!\/))?(.+?)(?:\s+#.*|\s*)$/;
/** Matches a URL with credentials, and captures its scheme, its credentials, its host and its path. */
const AUTHENTICATED_URL_PATTERN = /(https?:\/\/)([^/\s]+@)([^/\s]+)([^\s@#]*)/g;

/** Returns the digests of the local files that the requirements `lines` name, and of those that they include. */
export async function digestPipFiles(
  lines: readonly string[],
  directory: string,
  visitedPaths = new Set<string>(),
): Promise<Digest[]> {
  const digests: Digest[] = [];
  for (const line of lines) {
    const include = INCLUDE_PATTERN.exec(line)?.[2];
    const url = /file:\/\/\/[^\s#]+/.exec(line)?.[0];
    const path = url ? fileURLToPath(url) : resolve(directory, include ?? line.replace(/\s+#.*|[[;].*/, "").trim());
    if (!isFile(path) || visitedPaths.has(path)) continue;
    visitedPaths.add(path);
    digests.push(await digestFile(path));
    if (include)
      digests.push(...(await digestPipFiles(readFileSync(path, "utf8").split(/\r?\n/), dirname(path), visitedPaths)));
  }
  return digests;
}

/** Runs the pip of the environment `prefix` on the requirements `lines`, whose paths are relative to `cwd`. */
async function runPip(
  action: string,
  prefix: string,
  { lines, args, cwd }: { lines: readonly string[]; args: readonly string[]; cwd?: string },
  context: SoftwareContext,
): Promise<string> {
  let stdout = "";
  await context.store.buildDirectory(async (directory) => {
    const path = join(directory, "requirements.txt");
    // The requirements may contain an index's password.
    mkdirSync(directory, { mode: 0o700 });
    writeFileSync(path, lines.join("\n"));
    // `-I` hides PYTHONPATH and ~/.local, whose packages would count as installed. The user's index settings apply.
    const commandLine = [
      join(prefix, "bin/python"),
      "-I",
      "-m",
      "pip",
      "install",
      "--quiet",
      "--no-input",
      "--no-user",
    ];
    const env = { PATH: `${prefix}/bin:${process.env.PATH}`, PIP_TARGET: undefined, PIP_REQUIRE_VIRTUALENV: "0" };
    const fixedArgs = ["--disable-pip-version-check", "--root-user-action=ignore", "--requirement", path];
    stdout = await runTool(action, [...commandLine, ...fixedArgs, ...args], context, { env, cwd });
    return undefined;
  });
  return stdout;
}

/** Returns the packages that pip would add to the environment `prefix`, in the form of `CondaLock.pip`. */
export async function resolvePipPackages(
  { pip, directory }: CondaRequest,
  prefix: string,
  context: SoftwareContext,
): Promise<string[]> {
  // pip resolves an included file relative to the including one, which here is a temporary file.
  const lines = pip.map((line) => {
    const [, option, name] = INCLUDE_PATTERN.exec(line) ?? [];
    return option && !name.includes("://") ? `${option} ${JSON.stringify(resolve(directory, name))}` : line;
  });
  const args = ["--dry-run", "--report", "-"];
  const report = await runPip("resolve the pip packages of", prefix, { lines, args, cwd: directory }, context);
  return (JSON.parse(report).install as ReportedPackage[]).map(({ metadata: { name }, download_info }) => {
    const { url, subdirectory, archive_info, vcs_info } = download_info;
    const sha256 = archive_info?.hashes?.sha256;
    const formatSubdirectory = (separator: string) => (subdirectory ? `${separator}subdirectory=${subdirectory}` : "");
    if (sha256) return `${name} @ ${url}#sha256=${sha256}${formatSubdirectory("&")}`;
    if (vcs_info?.vcs === "git") return `${name} @ git+${url}@${vcs_info.commit_id}${formatSubdirectory("#")}`;
    throw new SourceError(
      context.location,
      `the pip package "${name}" in ${context.subject} has no hash or commit, so a change to it could go unnoticed. Build a wheel of it, or list its directory under the step's "inputs".`,
    );
  });
}

/**
 * Returns the pinned `requirements` with the credentials that the requirements `lines` have for their hosts, which pip's
 * report omits. The URL of a requirement's own file or repository takes precedence over other URLs of its host.
 */
export function addPipCredentials(requirements: readonly string[], lines: readonly string[]): string[] {
  const declaredUrls = lines.flatMap((line) => [...line.matchAll(AUTHENTICATED_URL_PATTERN)]);
  return requirements.map((requirement) => {
    const hostUrls = declaredUrls.filter(([, scheme, , host]) => requirement.includes(`${scheme}${host}/`));
    const [, scheme, userInfo, host] =
      hostUrls.find(([, , , host, path]) => ["@", "#", "/"].some((end) => requirement.includes(host + path + end))) ??
      hostUrls[0] ??
      [];
    return host ? requirement.replace(`${scheme}${host}/`, () => `${scheme}${userInfo}${host}/`) : requirement;
  });
}

/** Installs the pinned `requirements` in the environment `prefix`. pip verifies their hashes. */
export async function installPipPackages(
  requirements: readonly string[],
  prefix: string,
  context: SoftwareContext,
): Promise<void> {
  const args = ["--no-deps", "--force-reinstall", "--no-compile"];
  if (requirements.length > 0)
    await runPip("install the pip packages of", prefix, { lines: requirements, args }, context);
}
