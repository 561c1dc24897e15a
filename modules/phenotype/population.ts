import { InputError } from "../../engine/module/index.ts";
import { type GateCondition, groupIntoClauses } from "../data/gates.ts";
import { gatherFloat64, gatherUint32 } from "../numerics/gather.ts";
import { countAboveThreshold, findIndicesByThreshold } from "./column-scan.ts";
import type { GaussianComponent } from "./em.ts";
import { EMPTY_GATE_FIT, fitGate, MIN_CELLS_TO_FIT } from "./fit-gate.ts";
import { computeSignedLog1p } from "./marker-values.ts";
import { createLogisticSplit, type GateSplit, interpolateSplits } from "./split.ts";

/** Logistic scale of a fixed threshold, in log1p units. A cell at twice the threshold has a posterior of about 0.94. */
const FIXED_ODDS_SCALE = 0.25;
/**
 * Minimum fraction of cells above an inherited threshold for the status "inherited". A smaller fraction is treated as
 * the tail of the negative population.
 */
const MIN_INHERITED_POSITIVE_FRACTION = 0.01;
/**
 * Maximum fraction of cells above the parent's threshold for a split with the shape "shoulder" to be used. Above this
 * fraction, such a split only subdivides the positive cells.
 */
const MAX_SHOULDER_POSITIVE_FRACTION = 0.9;

type GateStatus =
  | "fitted"
  | "fixed"
  | "partly fixed"
  | "partly set"
  | "inherited"
  | "no positive population"
  | "all positive"
  | "too few cells";

/** The gate of one marker in one population. */
export interface MarkerGate {
  /** The decision boundary, or undefined if neither this population nor an ancestor has positive cells. */
  readonly split?: GateSplit;
  readonly components: readonly GaussianComponent[];
  readonly status: GateStatus;
  /** The population's log1p values. */
  readonly values: Float64Array;
  /** The user-specified threshold, in raw units. */
  readonly fixedThreshold?: number;
  /** Name of the population whose mixture determined the threshold. */
  readonly fittedOn?: string;
}

interface PopulationSource {
  readonly name: string;
  /** Row indices of the population's cells, in ascending order. */
  readonly rows: Uint32Array;
  /** The log1p values of each marker, for all rows of the table. */
  readonly markers: ReadonlyMap<string, Float64Array>;
  readonly fixedThresholds: ReadonlyMap<string, number>;
  readonly parent?: Population;
}

/** The cells that match a type's rule, regardless of their final label. Gates are computed lazily and memoized. */
export class Population {
  private readonly gates = new Map<string, MarkerGate>();
  readonly source: PopulationSource;

  constructor(source: PopulationSource) {
    this.source = source;
  }

  getGate(marker: string): MarkerGate {
    const gate = this.gates.get(marker) ?? this.computeGate(marker);
    this.gates.set(marker, gate);
    return gate;
  }

  findMatchingRows(conditions: readonly GateCondition[]): Uint32Array {
    let { rows } = this.source;
    for (const clause of groupIntoClauses(conditions)) {
      const predicates = clause.map(({ marker, positive }) => ({
        column: this.getColumn(marker),
        threshold: this.getGate(marker).split?.threshold ?? Number.POSITIVE_INFINITY,
        positive,
      }));
      const [{ column, threshold, positive }] = predicates;
      rows =
        predicates.length === 1
          ? filterRowsByThreshold(rows, column, threshold, positive)
          : rows.filter((row) =>
              predicates.some((predicate) => predicate.column[row] > predicate.threshold === predicate.positive),
            );
    }
    return rows;
  }

  getColumn(marker: string): Float64Array {
    return this.source.markers.get(marker) as Float64Array;
  }

  private computeGate(marker: string): MarkerGate {
    const { name, rows, parent } = this.source;
    const values = gatherValues(this.getColumn(marker), rows);
    const fixedThreshold = this.source.fixedThresholds.get(marker);
    if (fixedThreshold !== undefined) {
      return {
        status: "fixed",
        values,
        fixedThreshold,
        components: [],
        split: createLogisticSplit(computeSignedLog1p(fixedThreshold), FIXED_ODDS_SCALE),
      };
    }
    const hasEnoughCells = rows.length >= MIN_CELLS_TO_FIT;
    if (!hasEnoughCells && !parent && rows.length > 0) {
      const remedy = 'Pool the samples, or fix its threshold under "thresholds" in the gates.';
      throw new InputError(
        `Gating "${marker}" needs ${MIN_CELLS_TO_FIT} cells, and there are ${rows.length}. ${remedy}`,
      );
    }
    const localFit = hasEnoughCells ? fitGate(values) : EMPTY_GATE_FIT;
    const fitted: MarkerGate = {
      status: "fitted",
      values,
      split: localFit.split,
      components: localFit.components,
      fittedOn: name,
    };
    if (localFit.split && (localFit.shape === "peaks" || !parent)) return fitted;

    // If the density is not bimodal, the cells could be all positive or all negative, so the parent population's gate
    // determines the threshold.
    const parentGate = parent?.getGate(marker);
    const positiveFraction = countPositiveCells(values, parentGate?.split) / values.length;
    if (localFit.split && !parentGate?.split) return fitted;
    if (
      localFit.split &&
      parentGate?.split &&
      localFit.shape === "shoulder" &&
      positiveFraction < MAX_SHOULDER_POSITIVE_FRACTION
    ) {
      return { ...fitted, split: interpolateSplits(parentGate.split, localFit.split, localFit.support) };
    }
    const status = !hasEnoughCells
      ? "too few cells"
      : positiveFraction >= MIN_INHERITED_POSITIVE_FRACTION
        ? "inherited"
        : "no positive population";
    return { ...fitted, status, split: parentGate?.split, fittedOn: parentGate?.fittedOn };
  }
}

export function countPositiveCells(values: Float64Array, split: GateSplit | undefined): number {
  return split ? countAboveThreshold(values, split.threshold) : 0;
}

function gatherValues(column: Float64Array, rows: Uint32Array): Float64Array {
  return rows.length === column.length ? column : gatherFloat64(column, rows);
}

function filterRowsByThreshold(
  rows: Uint32Array,
  column: Float64Array,
  threshold: number,
  selectAbove: boolean,
): Uint32Array {
  const indices = findIndicesByThreshold(gatherValues(column, rows), threshold, selectAbove);
  return rows.length < column.length ? gatherUint32(rows, indices, indices) : indices;
}
