import { digestValue } from "../../cache/digest.ts";
import { SourceError } from "../common/diagnostics.ts";
import { formatCount } from "../common/format.ts";
import { removeUrlCredentials } from "../common/url-credentials.ts";
import { type CondaRequest, parseCondaDeclaration } from "./conda-declaration.ts";
import { type CondaLock, digestCondaLock, getCondaPlatform, listPackageVersions } from "./conda-lock.ts";
import { installPackages, removeRecordedCredentials, selectCondaTool, solvePackages } from "./conda-tool.ts";
import { addPipCredentials, digestPipFiles, installPipPackages, resolvePipPackages } from "./pip.ts";
import { findOrCreate, getResolution, type ResolvedSoftware, type SoftwareContext } from "./software.ts";

function assertValidPrefix(prefix: string, { location, subject }: SoftwareContext): void {
  if (prefix.includes(":"))
    throw new SourceError(
      location,
      `${subject} can't be installed in a cache whose path has a colon, which separates the directories of PATH. Choose another directory with --cache.`,
    );
}

/** Returns `lock` with the password or token of each of `channels` in its packages' URLs, which solvers omit. */
function addChannelCredentials(lock: CondaLock, channels: readonly string[]): CondaLock {
  const packages = lock.packages.map((entry) => {
    const channel = channels.find((url) => entry.startsWith(`${removeUrlCredentials(url).replace(/\/$/, "")}/`));
    return channel ? channel + entry.slice(removeUrlCredentials(channel).length) : entry;
  });
  return { ...lock, packages };
}

async function solveRequest(request: CondaRequest, context: SoftwareContext): Promise<CondaLock> {
  context.reportStatus(`Solving ${context.subject}.`);
  const packages = (await solvePackages(request, context)).map(removeUrlCredentials);
  const lock = { platform: getCondaPlatform(), packages, pip: [] as string[] };
  // pip resolves against the installed Conda packages. That environment is discarded, so that every environment in use
  // is built from its lock.
  if (request.pip.length > 0)
    await context.store.buildDirectory(async (prefix) => {
      assertValidPrefix(prefix, context);
      await installPackages(addChannelCredentials(lock, request.channels), prefix, context);
      lock.pip = await resolvePipPackages(request, prefix, context);
      return undefined;
    });
  return lock;
}

/** Returns the digest of everything that the user controls in the solution of `request`. */
async function digestRequest({ channels, dependencies, pip, directory }: CondaRequest) {
  // These variables declare virtual packages, such as the CUDA version of the compute nodes.
  const overrides = Object.entries(process.env).filter(([name]) => name.startsWith("CONDA_OVERRIDE_"));
  const pipFiles = await digestPipFiles(pip, directory);
  return digestValue("conda request", [getCondaPlatform(), overrides.sort(), channels, dependencies, pip, pipFiles]);
}

/** Resolves the value of a step's `conda`. Returns undefined if that needs a solve, and `context.mode` is `offline`. */
export async function resolveCondaEnvironment(
  value: unknown,
  context: SoftwareContext,
): Promise<ResolvedSoftware | undefined> {
  const { store, location, subject } = context;
  if (process.platform === "win32")
    throw new SourceError(location, `"conda" needs Linux or macOS. On Windows, use WSL.`);
  const declaration = parseCondaDeclaration(value, location);
  const lock =
    "packages" in declaration
      ? declaration
      : await getResolution(await digestRequest(declaration), () => solveRequest(declaration, context), context);
  if (!lock) return void selectCondaTool(context);
  const identity = digestCondaLock(lock);
  const buildEnvironment = async (prefix: string) => {
    assertValidPrefix(prefix, context);
    const reason = store.wasInstalled(identity) ? " again, since it was removed, moved or modified" : "";
    context.reportStatus(
      `Installing ${subject}${reason}: ${formatCount(lock.packages.length + lock.pip.length, "package")}.`,
    );
    await installPackages(
      "channels" in declaration ? addChannelCredentials(lock, declaration.channels) : lock,
      prefix,
      context,
    );
    removeRecordedCredentials(prefix);
    await installPipPackages(addPipCredentials(lock.pip, declaration.pip), prefix, context);
    return identity;
  };
  const [packages, pip] = [lock.packages, lock.pip].map((entries) => entries.map(removeUrlCredentials));
  return {
    identity: listPackageVersions(lock),
    description: { kind: "conda", digest: identity, platform: lock.platform, packages, pip },
    isNew: !store.wasInstalled(identity),
    install: () =>
      findOrCreate(
        identity,
        () => store.findInstalled(identity),
        () => store.buildDirectory(buildEnvironment),
        context,
      ),
  };
}
