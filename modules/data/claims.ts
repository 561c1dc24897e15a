/** A measure that is a ratio of two sums over cells. */
export type RatioMeasure =
  | { readonly kind: "share"; readonly type: string; readonly of?: string }
  | { readonly kind: "density"; readonly type: string }
  | { readonly kind: "marker"; readonly marker: string; readonly of: string }
  | { readonly kind: "neighborhood"; readonly types: readonly string[] };

/** The median distance from a cell of `type` to the nearest other cell of the type `to`. */
export interface DistanceMeasure {
  readonly kind: "distance";
  readonly type: string;
  readonly to: string;
}

/**
 * A statistic that can be computed for any set of samples. A cell type is a label, a node of a gating tree, a union or
 * a gating rule such as `CD3+ CD20-`.
 */
export type ClaimMeasure =
  | RatioMeasure
  | DistanceMeasure
  | { readonly kind: "contact"; readonly types: readonly [string, string] }
  | { readonly kind: "column"; readonly column: string };

/** A length. Without `unit`, it is in the unit of the cell table's coordinates. */
export interface Length {
  readonly value: number;
  readonly unit?: "px" | "µm";
}

/** The fields that are common to all kinds of claim. */
interface ClaimBase {
  /** The claim's text, as the user wrote it. */
  readonly name: string;
  /** The claim's line number in its file, for errors that are detected only once the data are available. */
  readonly line?: number;
  /**
   * The claimed sign of the effect: 1 if the claim states "higher", "more" or "above", and -1 if it states the
   * opposite.
   */
  readonly direction: 1 | -1;
}

export interface GroupClaim extends ClaimBase {
  readonly kind: "groups";
  readonly measure: ClaimMeasure;
  readonly group: string;
  /** The comparison group. Defaults to the only other group. */
  readonly than?: string;
  /** The sample sheet's columns to adjust for. Defaults to its batch columns. */
  readonly covariates?: readonly string[];
}

export interface ContactClaim extends ClaimBase {
  readonly kind: "contact";
  readonly types: readonly [string, string];
  readonly inGroup?: string;
}

export interface MarkerClaim extends ClaimBase {
  readonly kind: "marker";
  readonly marker: string;
  readonly type: string;
  /** The comparison cell type. Defaults to all other cells. */
  readonly than?: string;
  readonly inGroup?: string;
}

export interface CutoffClaim extends ClaimBase {
  readonly kind: "cutoff";
  readonly measure: RatioMeasure | DistanceMeasure;
  readonly patient: string;
  /** The threshold in the unit of `measure`, which is percent for the kind `share`. */
  readonly cutoff: number;
  /** The unit of `cutoff`, if `measure` is a distance. */
  readonly lengthUnit?: Length["unit"];
  readonly inGroup?: string;
}

/** Compares the distances from the cell types `type` and `than` to the cell type `to`, within each unit. */
export interface DistanceClaim extends ClaimBase {
  readonly kind: "distance";
  readonly type: string;
  readonly to: string;
  readonly than: string;
  readonly inGroup?: string;
}

/** Relates the hazard to `measure` or, if there is none, compares the hazards of the groups `inGroup` and `than`. */
export interface SurvivalClaim extends ClaimBase {
  readonly kind: "survival";
  readonly measure?: ClaimMeasure;
  readonly inGroup?: string;
  readonly than?: string;
  readonly timeColumn?: string;
  readonly eventColumn?: string;
  readonly covariates?: readonly string[];
}

export type Claim = GroupClaim | ContactClaim | MarkerClaim | DistanceClaim | CutoffClaim | SurvivalClaim;

/** A name for the cells of any of `types` or, if `isComplement` is set, for all other cells. */
export interface TypeUnion {
  readonly name: string;
  readonly types: readonly string[];
  readonly isComplement: boolean;
}

export interface NeighborhoodSettings {
  /** The number of k-means clusters. */
  readonly count: number;
  /** The number of nearest cells, including the cell itself, whose labels are clustered. */
  readonly neighbors: number;
}

export const DEFAULT_NEIGHBORHOOD_SETTINGS: NeighborhoodSettings = { count: 8, neighbors: 10 };

/** A list of testable claims about a cohort, in the order of the claims file, with the definitions that they share. */
export interface Claims {
  readonly claims: readonly Claim[];
  /** A union may contain the unions that precede it. */
  readonly unions?: readonly TypeUnion[];
  /** The maximum distance between the centroids of cells in contact. */
  readonly radius?: Length;
  readonly neighborhoods?: NeighborhoodSettings;
}

/** Returns the measure that `claim` is about, or undefined for a survival claim between groups. */
export function getClaimMeasure(claim: Claim): ClaimMeasure | undefined {
  if (claim.kind === "contact") return { kind: "contact", types: claim.types };
  if (claim.kind === "marker") return { kind: "marker", marker: claim.marker, of: claim.type };
  if (claim.kind === "distance") return { kind: "distance", type: claim.type, to: claim.to };
  return claim.measure;
}

/** Returns the names of the cell types that `claim` depends on. */
export function listClaimTypes(claim: Claim): string[] {
  const measure = getClaimMeasure(claim);
  if (!measure || measure.kind === "column") return [];
  if ("types" in measure) return [...measure.types];
  const { type, of, to }: Partial<Record<"type" | "of" | "to", string>> = measure;
  const than = claim.kind === "marker" || claim.kind === "distance" ? claim.than : undefined;
  return [type, of, to, than].filter((name) => name !== undefined);
}

/** Parses a positive length such as `39 px`, `20 um` or `39`. Returns undefined if the syntax is invalid. */
export function parseLength(text: string): Length | undefined {
  const match = /^(\d*\.?\d+)\s*(?:(px|pixels?)|([uµμ]m|microns?|micromet(?:er|re)s?))?$/i.exec(text.trim());
  const value = Number(match?.[1]);
  if (!match || !(value > 0 && Number.isFinite(value))) return undefined;
  return match[2] || match[3] ? { value, unit: match[2] ? "px" : "µm" } : { value };
}
