import type { Digest } from "../../cache/digest.ts";
import type { EnvironmentStore } from "../../cache/environment-store.ts";
import type { SourceLocation } from "../common/diagnostics.ts";
import type { CondaLock } from "./conda-lock.ts";

export interface ContainerRuntime {
  /** SingularityCE has the interface of Apptainer. */
  readonly kind: "apptainer" | "podman" | "docker";
  /** The program's name or path. A name is looked up again on each machine that runs a task. */
  readonly program: string;
}

/** The value that replaces a task's `container` parameter once the image is installed. */
export interface InstalledContainer extends ContainerRuntime {
  /** The path of a SIF file, or the ID of an image in the engine's own store. */
  readonly image: string;
  /** Whether the container's root user is the invoking user. */
  readonly isRootless?: boolean;
  readonly hasGpus?: boolean;
}

/** The description of resolved software in a run record. */
export type SoftwareDescription =
  | ({ readonly kind: "conda"; readonly digest: string } & CondaLock)
  | {
      readonly kind: "container";
      /** The digest of the SIF file, the manifest or the image's configuration. */
      readonly digest: string;
      readonly runtime: ContainerRuntime["kind"];
      /** The reference or path that the step declares. */
      readonly image: string;
      /** A reference that always names this image, if one is known. */
      readonly pinnedImage?: string;
    };

/** A Conda environment or container image whose content is fixed. */
export interface ResolvedSoftware {
  readonly description: SoftwareDescription;
  /** The value that identifies the content in cache keys. */
  readonly identity: string | Readonly<Record<string, string>>;
  /** Whether the software has never been installed in this cache, so that no cached result can depend on it. */
  readonly isNew: boolean;
  /** Installs the software unless it is present. Returns the Conda prefix or the container. */
  install(): Promise<string | InstalledContainer>;
}

export interface SoftwareContext {
  readonly store: EnvironmentStore;
  /**
   * `offline` uses only lock files and stored resolutions, and writes nothing. `online` resolves what has no stored
   * resolution, and `update` resolves everything again.
   */
  readonly mode: "offline" | "online" | "update";
  readonly location: SourceLocation;
  /** The subject of messages, such as `the Conda environment of step "leiden"`. */
  readonly subject: string;
  readonly signal?: AbortSignal;
  reportStatus(message: string): void;
}

/** Returns the result of `find`, or else of `create`, which only one of several concurrent runs calls. */
export async function findOrCreate<Result>(
  lockName: Digest,
  find: () => Result | undefined,
  create: () => Promise<Result>,
  { store, subject, signal, reportStatus }: SoftwareContext,
): Promise<Result> {
  const onWait = () => reportStatus(`Waiting for another run to prepare ${subject}.`);
  return find() ?? store.withLock(lockName, async () => find() ?? create(), { signal, onWait });
}

/** Returns the stored resolution of `request`, after calling `resolve` if `context.mode` requires and allows it. */
export async function getResolution<Resolution>(
  request: Digest,
  resolve: () => Promise<Resolution>,
  context: SoftwareContext,
): Promise<Resolution | undefined> {
  const { store, mode } = context;
  const find = () => (mode === "update" ? undefined : store.readResolution<Resolution>(request));
  const create = async () => {
    const resolution = await resolve();
    store.writeResolution(request, resolution);
    return resolution;
  };
  return mode === "offline" ? find() : findOrCreate(request, find, create, context);
}
