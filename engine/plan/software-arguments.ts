import { formatPath, SourceError } from "../common/diagnostics.ts";
import { isDirectory } from "../common/paths.ts";
import type { EvaluatedValue } from "../pipeline/evaluate.ts";
import { createScalarNode, getSourceText, type ScalarNode } from "../pipeline/node.ts";
import { resolveExistingPath } from "../pipeline/paths.ts";

/** Matches a value of `conda` that is a path. A package has a slash only in its channel, which ends with `::`. */
const CONDA_PATH_PATTERN = /^(?!.*::).*([/\\]|\.(ya?ml|txt|lock)$)/is;
/** Matches a value of `container` that is a path, as opposed to a reference such as `ghcr.io/lab/tool:1.0`. */
const IMAGE_PATH_PATTERN = /^(?!\w+:\/\/)(\.{0,2}\/|.*\.(sif|simg|img)$)/is;
const DIRECTORY_ADVICE = {
  conda: 'Export an existing environment with "conda list --explicit --md5 --prefix DIRECTORY", and name that file.',
  container: 'Convert a sandbox with "apptainer build IMAGE.sif DIRECTORY", and name that file.',
};

function resolveSoftwareFile(key: keyof typeof DIRECTORY_ADVICE, value: ScalarNode): ScalarNode {
  const path = resolveExistingPath(value, "file or directory");
  if (isDirectory(path))
    throw new SourceError(
      value.location,
      `"${key}" can't be the directory ${formatPath(path)}, since a change to it could go unnoticed. ${DIRECTORY_ADVICE[key]}`,
    );
  return createScalarNode(path, value.location);
}

/**
 * Validates a command's `conda` and `container` in `args`, and replaces a path in either with an absolute path. An image
 * file also becomes the input `image`, so that it is hashed and verified like any other input.
 */
export function rewriteSoftwareArguments(args: Map<string, EvaluatedValue>): void {
  const [conda, container, version] = ["conda", "container", "version"].map((key) => args.get(key));
  if (conda && container)
    throw new SourceError(container.location, `a command takes "conda" or "container", not both.`);
  if (version && (conda || container))
    throw new SourceError(
      version.location,
      `"version" would probe this machine's software, and not that of "${conda ? "conda" : "container"}", which is already in the cache key. Remove it, or set it to null.`,
    );
  const isPath = (value: ScalarNode, pattern: RegExp) => value.isFile || pattern.test(getSourceText(value));
  if (conda?.kind === "scalar" && isPath(conda, CONDA_PATH_PATTERN))
    args.set("conda", resolveSoftwareFile("conda", conda));
  if (container?.kind === "scalar" && isPath(container, IMAGE_PATH_PATTERN)) {
    const file = resolveSoftwareFile("container", container);
    args.set("container", file).set("image", { ...file, isFile: true });
  }
}
