/**
 * The kind of a mixture component.
 * - `single`: one cell with the mean expression of its cluster.
 * - `pair`: two merged cells, with the average of their clusters' means and the sum of their areas.
 * - `blend`: one cell with the average of two clusters' means but a single cell's area, as caused by spillover or
 * graded expression. Without blends, pairs absorb those cells, and half of a real tissue is classified as
 * mis-segmented.
 */
export type ComponentKind = "single" | "blend" | "pair";

/** A mixture component. `first` and `second` are cluster indices, which are equal for the kind `single`. */
export interface MixtureComponent {
  readonly kind: ComponentKind;
  readonly first: number;
  readonly second: number;
}

/**
 * Returns the `single`, `blend` and `pair` components, in that order. Blends are included only if `hasArea` is true,
 * because only the area distinguishes a blend from a pair.
 */
export function listMixtureComponents(clusterCount: number, hasArea: boolean): MixtureComponent[] {
  const singles = Array.from(
    { length: clusterCount },
    (_, first): MixtureComponent => ({ kind: "single", first, second: first }),
  );
  const pairs = singles.flatMap(({ first }) =>
    Array.from({ length: first + 1 }, (_, second): MixtureComponent => ({ kind: "pair", first, second })),
  );
  const heterotypicPairs = hasArea ? pairs.filter(({ first, second }) => first !== second) : [];
  return [...singles, ...heterotypicPairs.map((pair): MixtureComponent => ({ ...pair, kind: "blend" })), ...pairs];
}

/**
 * Returns the index of the marker profile of `component`. Singles have the first `clusterCount` profiles, and a blend
 * shares the profile of the pair of the same clusters.
 */
export function getProfileIndex({ kind, first, second }: MixtureComponent, clusterCount: number): number {
  return kind === "single" ? first : clusterCount + (first * (first + 1)) / 2 + second;
}

export const countProfiles = (clusterCount: number) => (clusterCount * (clusterCount + 3)) / 2;
