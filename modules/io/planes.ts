import { InputError } from "../../engine/module/index.ts";
import type { PathFragment } from "./path-fragment.ts";

export const MAX_PLANES = 100_000;

/** A non-spatial axis of an image. `key` is the axis name in a path fragment. */
export interface PlaneAxis {
  readonly key: string;
  readonly length: number;
}

const AXIS_DESCRIPTIONS = new Map([
  ["c", "channels"],
  ["z", "Z slices"],
  ["t", "time points"],
  ["page", "pages"],
  ["sample", "samples for each pixel"],
]);

export const countPlanes = (axes: readonly PlaneAxis[]) => axes.reduce((product, { length }) => product * length, 1);

/** Converts a flat plane index to an index along each axis. The first axis varies slowest. */
export function unravelIndex(plane: number, axes: readonly PlaneAxis[]): number[] {
  return axes.map(({ length }, axis) => Math.floor(plane / countPlanes(axes.slice(axis + 1))) % length);
}

function assertOneAxis(freeAxes: readonly PlaneAxis[], { path }: PathFragment): void {
  if (freeAxes.length <= 1) return;
  const description = freeAxes
    .map(({ key, length }) => `${length} ${AXIS_DESCRIPTIONS.get(key) ?? `along ${key}`}`)
    .join(" by ");
  const channelAxis = freeAxes.find(({ key }) => key === "c") ?? freeAxes.at(-1);
  const example = freeAxes.filter((axis) => axis !== channelAxis).map(({ key }) => `${key}=1`);
  throw new InputError(
    `${path} has more than one non-spatial axis (${description}), so its channels are ambiguous. End its path with ` +
      `#${example.join("&")} to fix all but one axis, or with #planes=all to make every plane a channel.`,
  );
}

/**
 * Returns the indices of the planes to use as channels: the planes along the only axis for which `fragment` specifies
 * no index, or all matching planes if `fragment` has `planes=all`.
 */
export function selectPlanes(axes: readonly PlaneAxis[], fragment: PathFragment): number[] {
  if (countPlanes(axes) > MAX_PLANES) {
    throw new InputError(`${fragment.path} declares ${countPlanes(axes)} planes, and the limit is ${MAX_PLANES}.`);
  }
  const fixedIndices = axes.map(({ key, length }) => fragment.takeIndex(key, length));
  const planesSetting = fragment.takeValue("planes");
  if (planesSetting !== undefined && planesSetting !== "all")
    throw new InputError(`${fragment.fullPath}: "planes" can only be "all".`);
  const freeAxes = axes.filter(({ length }, axis) => length > 1 && fixedIndices[axis] === undefined);
  if (!planesSetting) assertOneAxis(freeAxes, fragment);
  const isSelected = (plane: number) =>
    unravelIndex(plane, axes).every((index, axis) => index === (fixedIndices[axis] ?? index));
  return [...new Array(countPlanes(axes)).keys()].filter(isSelected);
}

/**
 * Returns the channel name of each plane, looked up in `names` by the plane's index along the axis `c`, or along the
 * only axis of length greater than 1. If there are several planes, returns undefined when `names` differs in length
 * from that axis or has only one element.
 */
export function getPlaneNames(names: readonly string[], axes: readonly PlaneAxis[]): string[] | undefined {
  const count = countPlanes(axes);
  const soleAxis = axes.findIndex(({ length }) => length === count);
  const axis = soleAxis >= 0 ? soleAxis : axes.findIndex(({ key }) => key === "c");
  if (axis < 0 || names.length !== axes[axis].length || count > MAX_PLANES) return count === 1 ? [...names] : undefined;
  if (names.length === 1 && count > 1) return undefined;
  return Array.from({ length: count }, (_, plane) => names[unravelIndex(plane, axes)[axis]]);
}
