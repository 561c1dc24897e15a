import { mkdirSync } from "node:fs";
import { basename, isAbsolute, join } from "node:path";
import { type Digest, digestFile, digestValue } from "../../cache/digest.ts";
import { formatPath, SourceError } from "../common/diagnostics.ts";
import { removeUrlCredentials } from "../common/url-credentials.ts";
import {
  type ContainerRuntime,
  findOrCreate,
  getResolution,
  type ResolvedSoftware,
  type SoftwareContext,
} from "./software.ts";
import { runTool, selectTool } from "./tools.ts";

/** Matches `[REGISTRY[:PORT]/]NAME[:TAG][@sha256:DIGEST]`. */
const OCI_REFERENCE_PATTERN = /^(\w[\w.-]*(:\d+)?\/)?[a-z\d][a-z\d._/-]*(:\w[\w.-]*)?(@sha256:[0-9a-f]{64})?$/;
/** Matches the sources from which only Apptainer pulls. */
const SIF_URL_PATTERN = /^(oras|library|shub|https?):\/\/\S+$/;
const MISSING_IMAGE_PATTERN = /no such (image|object)|image not known/i;
const SIF_FILE_NAME = "image.sif";
const UPDATE_ADVICE =
  'To use the current image and rerun its tasks, run "segflow env install --update" on this pipeline.';

/** An image in the store of Docker or Podman. */
interface EngineImage {
  readonly id: string;
  readonly pinnedImage?: string;
}

async function selectRuntime(needsApptainer: boolean, context: SoftwareContext): Promise<ContainerRuntime> {
  const candidates = ["apptainer", "singularity", ...(needsApptainer ? [] : ["podman", "docker"])];
  const advice = `one of ${candidates.join(", ")}, and none is on the PATH. Install or load one`;
  const program = selectTool("SEGFLOW_CONTAINER_RUNTIME", candidates, advice, context);
  if (/apptainer|singularity/.test(basename(program))) return { kind: "apptainer", program };
  if (needsApptainer)
    throw new SourceError(
      context.location,
      `${context.subject} is a SIF image, which "${program}" can't run. Use Apptainer.`,
    );
  // Some distributions install Podman under the name `docker`.
  const version = await runTool("report its version for", [program, "--version"], context);
  return { kind: /podman/i.test(version + basename(program)) ? "podman" : "docker", program };
}

/**
 * Resolves `url` for Apptainer. An image that is pinned by a digest is identified by that digest. Any other is pulled,
 * and identified by the hash of its SIF file, because Apptainer does not report the digest of a tag.
 */
async function resolveSifImage(
  url: string,
  runtime: ContainerRuntime,
  context: SoftwareContext,
): Promise<ResolvedSoftware | undefined> {
  const { store, location, subject } = context;
  const pinnedDigest = /^(?:docker|oras):.*@(sha256:[0-9a-f]{64})$/.exec(url)?.[1];
  // A digest may name an index of images for several architectures.
  const getIdentity = (digest: string) => digestValue("image", [digest, process.arch]);
  const pullImage = async (expectedDigest?: string) => {
    let digest = "";
    const directory = await store.buildDirectory(async (path): Promise<Digest> => {
      context.reportStatus(`Pulling ${subject}.`);
      mkdirSync(path);
      // Apptainer rejects a reference that has both a tag and a digest.
      const source = url.replace(/:[\w.-]+(?=@sha256:)/, "");
      await runTool("pull", [runtime.program, "--quiet", "pull", SIF_FILE_NAME, source], context, { cwd: path });
      digest = pinnedDigest ?? `sha256:${await digestFile(join(path, SIF_FILE_NAME))}`;
      if (expectedDigest && digest !== expectedDigest)
        throw new SourceError(
          location,
          `${subject} is no longer in the cache, and a new pull differs. ${UPDATE_ADVICE}`,
        );
      return getIdentity(digest);
    });
    return { digest, directory };
  };
  const request = digestValue("image request", [runtime.kind, url, process.arch]);
  const digest = pinnedDigest ?? (await getResolution(request, async () => (await pullImage()).digest, context));
  if (!digest) return undefined;
  const [identity, image] = [getIdentity(digest), removeUrlCredentials(url)];
  return {
    identity,
    description: { kind: "container", runtime: runtime.kind, image, digest, pinnedImage: pinnedDigest && image },
    isNew: !store.wasInstalled(identity),
    async install() {
      const pullAgain = async () => (await pullImage(digest)).directory;
      const directory = await findOrCreate(identity, () => store.findInstalled(identity), pullAgain, context);
      return { ...runtime, image: join(directory, SIF_FILE_NAME) };
    },
  };
}

/** Returns the image `reference` in the engine's store, or undefined if it is not there. It uses no network. */
async function inspectImage(
  reference: string,
  { program }: ContainerRuntime,
  context: SoftwareContext,
): Promise<EngineImage | undefined> {
  try {
    const [{ Id, RepoDigests }] = JSON.parse(
      await runTool("inspect", [program, "image", "inspect", reference], context),
    );
    const repository = reference.replace(/(:[\w.-]+)?(@.*)?$/, "");
    const pinnedImage = RepoDigests?.find((entry: string) => entry.includes(`${repository}@`));
    return { id: Id.replace(/^(sha256:)?/, "sha256:"), pinnedImage };
  } catch (error) {
    if (error instanceof SourceError && MISSING_IMAGE_PATTERN.test(error.message)) return undefined;
    throw error;
  }
}

async function isRootlessEngine({ kind, program }: ContainerRuntime, context: SoftwareContext): Promise<boolean> {
  if (kind === "podman") return process.getuid?.() !== 0;
  const commandLine = [program, "info", "--format", "{{json .SecurityOptions}}"];
  return (await runTool("report its settings for", commandLine, context)).includes("name=rootless");
}

/**
 * Resolves `reference` to an image ID in the store of Docker or Podman. Each run looks the tag up again, and tasks run
 * the ID, so a tag that is moved changes the cache key and never the image of a running pipeline.
 */
async function resolveEngineImage(
  reference: string,
  runtime: ContainerRuntime,
  context: SoftwareContext,
): Promise<ResolvedSoftware | undefined> {
  const { store, mode, location, subject } = context;
  const pullImage = async (source: string) => {
    context.reportStatus(`Pulling ${subject}.`);
    await runTool("pull", [runtime.program, "pull", "--quiet", source], context);
    return inspectImage(source, runtime, context);
  };
  const request = digestValue("image request", [runtime.kind, reference, process.arch]);
  let localImage = await inspectImage(reference, runtime, context);
  if (localImage && mode === "update")
    localImage = await pullImage(reference).catch((error) => {
      // An image that was built on this machine is in no registry.
      context.reportStatus(`${error.message}\nThe local image is kept.`);
      return localImage;
    });
  if (localImage && mode !== "offline") store.writeResolution(request, localImage);
  const image = localImage ?? (await getResolution(request, () => pullImage(reference), context));
  if (!image) return undefined;
  const { id, pinnedImage } = image;
  return {
    identity: id,
    description: { kind: "container", runtime: runtime.kind, image: reference, digest: id, pinnedImage },
    isNew: false,
    async install() {
      const installed = (await inspectImage(id, runtime, context)) ?? (await pullImage(pinnedImage ?? reference));
      if (installed?.id !== id)
        throw new SourceError(
          location,
          `${subject} was removed from ${runtime.kind}, and a new pull differs. ${UPDATE_ADVICE}`,
        );
      return { ...runtime, image: id, isRootless: await isRootlessEngine(runtime, context) };
    },
  };
}

/** Resolves the value of a step's `container`. Returns undefined if that needs a pull, and `context.mode` is `offline`. */
export async function resolveContainerImage(
  value: string,
  context: SoftwareContext,
): Promise<ResolvedSoftware | undefined> {
  const reference = value.replace(/^docker:\/\//, "");
  const isSif = isAbsolute(value) || SIF_URL_PATTERN.test(value);
  if (!isSif && !OCI_REFERENCE_PATTERN.test(reference))
    throw new SourceError(
      context.location,
      `"${removeUrlCredentials(value)}" is neither an image such as "ghcr.io/lab/tool:1.0", nor the path or URL of a .sif file.`,
    );
  const runtime = await selectRuntime(isSif, context);
  if (runtime.kind !== "apptainer") return resolveEngineImage(reference, runtime, context);
  if (!isAbsolute(value)) return resolveSifImage(isSif ? value : `docker://${reference}`, runtime, context);
  // The file is an input of each task, so its hash is in their keys. The run record takes the digest from there.
  return {
    identity: "file",
    description: { kind: "container", runtime: runtime.kind, image: formatPath(value), digest: "" },
    isNew: false,
    install: async () => ({ ...runtime, image: value }),
  };
}
