import { posix } from "node:path";
import { SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { suggest } from "../common/errors.ts";
import { getAxisValue } from "../pipeline/evaluate.ts";
import { type Axis, type AxisPoint, getCanonicalAxis, type PipelineOutput } from "../pipeline/model.ts";

const PLACEHOLDER_PATTERN = /\{([^{}]*)\}/g;

/**
 * Percent-encodes `value` for use in a file name: path separators, characters that Windows rejects, a leading dot, and
 * a trailing dot or space.
 */
export function escapeFileName(value: unknown): string {
  const percentEncode = (character: string) =>
    `%${character.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
  return String(value).replace(/[%/\\:*?"<>|\p{Cc}]|^\.|[. ]$/gu, percentEncode) || "%";
}

/**
 * Checks that `template` has a placeholder for each local axis in `axes`, and returns a function that maps an axis
 * point to the output path.
 */
export function createPathFormatter(
  { location, directory, template, localAxes }: PipelineOutput,
  axes: readonly Axis[],
): (point: AxisPoint) => string {
  const varyingLocalAxes = [...localAxes].filter((axis) => axes.includes(getCanonicalAxis(axis)));
  const axesByName = new Map([...axes, ...varyingLocalAxes].map((axis) => [axis.name, getCanonicalAxis(axis)]));
  const namedAxes = Array.from(template.matchAll(PLACEHOLDER_PATTERN), ([, name]) => {
    if (!axesByName.has(name))
      throw new SourceError(
        location,
        `output "${template}" has no axis "${name}". ${suggest(name, axesByName.keys())}`,
      );
    return axesByName.get(name);
  });
  const unnamedAxis = varyingLocalAxes.find((axis) => !namedAxes.includes(getCanonicalAxis(axis)));
  if (unnamedAxis) {
    throw new SourceError(
      location,
      `output "${template}" varies along "${unnamedAxis.name}". Put {${unnamedAxis.name}} in its path, or gather over that axis.`,
    );
  }
  // A sub-pipeline can't name the axes of its arguments, so each of those axes becomes a directory level.
  const inheritedAxes = axes.filter((axis) => !namedAxes.includes(axis));
  // The path alternates between these literals and axis values.
  const literals = posix
    .join(directory, ...inheritedAxes.map(() => "{}"), template.replaceAll("\\", "/"))
    .split(/\{[^{}]*\}/);
  const placeholderAxes = [...inheritedAxes, ...namedAxes] as Axis[];
  return (point) =>
    placeholderAxes.reduce(
      (path, axis, index) => path + escapeFileName(getAxisValue(axis, point).value) + literals[index + 1],
      literals[0],
    );
}

/** Returns a form of `path` that is equal for paths that name the same file on macOS or Windows. */
export const foldPath = (path: string) => path.normalize().toLowerCase();

/** Rejects output paths that conflict on any platform. */
export class OutputPathRegistry {
  private readonly files = new Map<string, string>();
  private readonly directories = new Set<string>();

  register(path: string, location: SourceLocation): void {
    const normalizedPath = foldPath(path);
    const parents = [];
    for (let end = normalizedPath.indexOf("/"); end >= 0; end = normalizedPath.indexOf("/", end + 1))
      parents.push(normalizedPath.slice(0, end));
    const conflictingPath = parents.reduce(
      (conflict, parent) => conflict ?? this.files.get(parent),
      this.files.get(normalizedPath),
    );
    if (conflictingPath)
      throw new SourceError(location, `outputs "${conflictingPath}" and "${path}" would overwrite each other.`);
    if (this.directories.has(normalizedPath))
      throw new SourceError(location, `output "${path}" is also the directory of another output.`);
    this.files.set(normalizedPath, path);
    for (const parent of parents) this.directories.add(parent);
  }
}
