import { InputError, optional, suggest } from "../../../engine/module/index.ts";
import { type Claims, DEFAULT_NEIGHBORHOOD_SETTINGS, type Length, type RatioMeasure } from "../../data/claims.ts";
import type { GateCondition, Gates } from "../../data/gates.ts";
import { matchRows } from "../../data/join.ts";
import { getLabelColumn } from "../../data/label-column.ts";
import { numberColumnsWithRole, numbersNamed, type Table } from "../../data/table.ts";
import { assertUntransformedTable } from "../../data/table-markers.ts";
import { gatherUint32 } from "../../numerics/gather.ts";
import { ALL_CELLS_TYPE_NAME, CellTypes, type MembershipMask } from "../../phenotype/cell-types.ts";
import { gates } from "../../ports/gates.type.ts";
import { table } from "../../ports/table.type.ts";
import { CellPositions, hasCentroids } from "./cell-positions.ts";
import { ContactGraph, readContactEdges } from "./contact-graph.ts";
import { Neighborhoods } from "./neighborhoods.ts";
import { StudyDesign, type StudySample } from "./study-design.ts";

/** Input ports for the cells of one segmentation, pooled over samples. With `gates`, a type includes its subtypes. */
export const cohortInputs = {
  cells: table,
  labels: optional(table),
  gates: optional(gates),
  samples: optional(table),
};

export interface CohortTables {
  readonly cells: Table;
  readonly labels?: Table;
  readonly gates?: Gates;
  readonly samples?: Table;
  readonly contacts?: Table;
  /** The centers of the neighborhoods, from find-neighborhoods. */
  readonly neighborhoods?: Table;
}

/**
 * A measure as per-sample numerators and denominators, which can be summed over samples. The pooled measure is NaN if
 * its denominator is below `minDenominator`.
 */
export interface SampleRatios {
  readonly numerators: Float64Array;
  readonly denominators: Float64Array;
  readonly minDenominator: number;
}

/**
 * Minimum number of cells for computing a cell fraction or a mean intensity in one experimental unit (a patient or a
 * sample).
 */
export const MIN_CELLS_PER_UNIT = 5;

export const sumOverSamples = (values: Float64Array, samples: readonly StudySample[]) =>
  samples.reduce((sum, { index }) => sum + values[index], 0);

/** Returns the ratio of the sums over `samples`, or NaN if the denominator is below `minDenominator`. */
export function computePooledRatio(
  { numerators, denominators, minDenominator }: SampleRatios,
  samples: readonly StudySample[],
): number {
  const denominator = sumOverSamples(denominators, samples);
  return denominator >= minDenominator ? sumOverSamples(numerators, samples) / denominator : Number.NaN;
}

export function intersectMemberships(first: MembershipMask, second: MembershipMask): MembershipMask {
  const members = new Uint8Array(first.length);
  for (let row = 0; row < members.length; row++) members[row] = first[row] & second[row];
  return members;
}

function uniteMemberships(parts: readonly MembershipMask[], isComplement: boolean): MembershipMask {
  const members = new Uint8Array(parts[0].length);
  for (const part of parts) for (let row = 0; row < members.length; row++) members[row] |= part[row];
  if (isComplement) for (let row = 0; row < members.length; row++) members[row] ^= 1;
  return members;
}

/** The definitions that the claims of one file share. */
type ClaimDefinitions = Omit<Claims, "claims">;

/** Values that are computed on first use, and that a cohort shares with its modified copies. */
interface CohortCache {
  /** The members of each type that is not a union. */
  readonly members: Map<string, MembershipMask>;
  readonly unmeasuredSamples: Map<string, number[]>;
  positions?: CellPositions;
  radius?: Length;
  graph?: ContactGraph;
  neighborhoods?: Neighborhoods;
}

/** The cells of one segmentation, with their types, samples and positions. */
export class Cohort {
  readonly design: StudyDesign;
  readonly types: CellTypes;
  readonly cellSampleIndices: Uint32Array;
  private readonly tables: CohortTables;
  private readonly definitions: ClaimDefinitions;
  private readonly cache: CohortCache = { members: new Map(), unmeasuredSamples: new Map() };
  private replacedMembers: ReadonlyMap<string, MembershipMask> = new Map();
  private includedCells?: MembershipMask;
  private excludedSamples: ReadonlySet<number> = new Set();
  private replacedIntensities: ReadonlyMap<string, Float64Array> = new Map();

  constructor(tables: CohortTables, definitions: ClaimDefinitions = {}) {
    const { cells, labels, gates, samples } = tables;
    if (!labels) assertUntransformedTable(cells);
    this.tables = tables;
    this.definitions = definitions;
    this.design = new StudyDesign(cells, samples);
    this.types = new CellTypes(cells, labels, gates);
    this.cellSampleIndices = this.design.getSampleIndices(cells);
  }

  /** Returns a copy of this cohort in which the type `name` consists of `members`. */
  replaceMembers(name: string, members: MembershipMask): Cohort {
    const copy = this.createCopy();
    copy.replacedMembers = new Map(this.replacedMembers).set(name, members);
    return copy;
  }

  /** Returns a copy of this cohort in which `marker` has the intensities `values`. Cell types do not change. */
  replaceIntensities(marker: string, values: Float64Array): Cohort {
    const copy = this.createCopy();
    copy.replacedIntensities = new Map(this.replacedIntensities).set(marker, values);
    return copy;
  }

  /** Returns a copy of this cohort in which only the cells of `subset` have a type. All cells keep their contacts. */
  restrict(subset: MembershipMask): Cohort {
    const copy = this.createCopy();
    copy.includedCells = this.includedCells ? intersectMemberships(this.includedCells, subset) : subset;
    return copy;
  }

  /** Returns a copy of this cohort in which the samples at `sampleIndices` have no typed cells and no area. */
  excludeSamples(sampleIndices: ReadonlySet<number>): Cohort {
    if (sampleIndices.size === 0) return this;
    const copy = this.restrict(Uint8Array.from(this.cellSampleIndices, (index) => Number(!sampleIndices.has(index))));
    copy.excludedSamples = this.excludedSamples.union(sampleIndices);
    return copy;
  }

  private createCopy(): Cohort {
    return Object.assign(Object.create(Cohort.prototype), this);
  }

  /** Returns the cells of a type, a rule or a union. The caller must not modify the result. */
  selectMembers(name: string): MembershipMask {
    const members =
      this.replacedMembers.get(name) ?? this.foldType(name, (part) => this.selectBaseMembers(part), uniteMemberships);
    return this.includedCells ? intersectMemberships(members, this.includedCells) : members;
  }

  /** Returns the distinct types and rules that `name` is defined by: the parts of a union, or else `name` itself. */
  listBaseTypes(name: string): string[] {
    return this.foldType(
      name,
      (part) => [part],
      (parts) => [...new Set(parts.flat())],
    );
  }

  /** Returns the conditions that every cell of `name` satisfies. A union has none. */
  getConditions(name: string): GateCondition[] {
    return this.foldType(
      name,
      (part) => this.types.getConditions(part),
      () => [],
    );
  }

  /** Evaluates the definition of `name` from the bottom up, with each union evaluated once. */
  private foldType<Value>(
    name: string,
    evaluateBaseType: (name: string) => Value,
    evaluateUnion: (parts: Value[], isComplement: boolean) => Value,
  ): Value {
    const { unions = [] } = this.definitions;
    const unionValues = new Map<number, Value>();
    const evaluate = (part: string, unionCount: number): Value => {
      const index = unions.slice(0, unionCount).findIndex((union) => union.name === part);
      if (index < 0) return evaluateBaseType(part);
      const { types, isComplement } = unions[index];
      return unionValues.getOrInsertComputed(index, () =>
        evaluateUnion(
          types.map((type) => evaluate(type, index)),
          isComplement,
        ),
      );
    };
    return evaluate(name, unions.length);
  }

  private selectBaseMembers(name: string): MembershipMask {
    const { types, definitions, cache } = this;
    return (
      this.replacedMembers.get(name) ??
      cache.members.getOrInsertComputed(name, () => {
        if (name === ALL_CELLS_TYPE_NAME || types.names.includes(name)) return types.selectMembers(name);
        if (definitions.unions?.length && !/[+\-−–]$/.test(name)) {
          const names = [...definitions.unions.map((union) => union.name), ...types.names, ALL_CELLS_TYPE_NAME];
          const hint = names.includes(name) ? "Define it before the union that contains it." : suggest(name, names);
          throw new InputError(`There is no cell type "${name}". ${hint}`);
        }
        const members = types.selectMembers(name);
        assertUntransformedTable(this.tables.cells);
        return members;
      })
    );
  }

  /** Returns the intensities of `marker`. They are NaN in the samples in which it was not measured. */
  getIntensities(marker: string): Float64Array {
    return this.getOwnIntensities(marker) ?? this.types.getIntensities(marker);
  }

  /** Returns the intensities that `types` does not provide: replaced ones, and those that whole samples lack. */
  private getOwnIntensities(marker: string): Float64Array | undefined {
    const isIncomplete = this.listUnmeasuredSamples(marker).length > 0;
    return this.replacedIntensities.get(marker) ?? (isIncomplete ? numbersNamed(this.tables.cells, marker) : undefined);
  }

  /**
   * Returns the indices of the samples that have no value of `marker`. If a value is invalid in any other way, the list
   * is empty, so that `types` reports the row.
   */
  listUnmeasuredSamples(marker: string): number[] {
    return this.cache.unmeasuredSamples.getOrInsertComputed(marker, () => {
      const column = numberColumnsWithRole(this.tables.cells, "marker").find(({ name }) => name === marker);
      if (!column?.values.includes(Number.NaN)) return [];
      const allCells = this.selectBaseMembers(ALL_CELLS_TYPE_NAME);
      const cellCounts = this.sumBySample(allCells);
      const { numerators, denominators } = this.computeMeanRatios(allCells, column.values);
      const isValid = denominators.every((count, sample) => count === 0 || count === cellCounts[sample]);
      return isValid && numerators.every(Number.isFinite)
        ? [...denominators.keys()].filter((sample) => denominators[sample] < cellCounts[sample])
        : [];
    });
  }

  /** The name of the transform of the table's marker values. */
  get transform(): string {
    return this.tables.cells.transform ?? "raw";
  }

  /** Whether the table's marker values have been transformed, so that they are compared as they are. */
  get isTransformed(): boolean {
    return this.transform !== "raw";
  }

  /** Returns the values on which claims about `marker` are tested: the signed log1p of raw intensities. */
  getLogIntensities(marker: string): Float64Array {
    if (this.isTransformed) return this.getIntensities(marker);
    const values = this.getOwnIntensities(marker);
    return (
      values?.map((value) => Math.sign(value) * Math.log1p(Math.abs(value))) ?? this.types.getLogIntensities(marker)
    );
  }

  getPositions(): CellPositions {
    this.cache.positions ??= new CellPositions(this.tables.cells, this.design.samples, this.cellSampleIndices);
    return this.cache.positions;
  }

  /** Returns the radius that defines contacts, or undefined if they are those of the masks. */
  private getRadius(): Length | undefined {
    if (this.definitions.radius || this.tables.contacts) return this.definitions.radius;
    this.cache.radius ??= this.getPositions().estimateRadius();
    return this.cache.radius;
  }

  /** The graph of contacts. It is undefined if the cohort has neither contacts nor centroids. */
  get graph(): ContactGraph | undefined {
    const { cells, contacts } = this.tables;
    if (this.cache.graph || !(contacts || hasCentroids(cells))) return this.cache.graph;
    const radius = this.getRadius();
    const edges = radius
      ? { endpoints: this.getPositions().findPairsWithin(radius) }
      : readContactEdges(this, cells, contacts as Table);
    this.cache.graph = new ContactGraph(this, edges);
    return this.cache.graph;
  }

  requireGraph(): ContactGraph {
    if (this.graph) return this.graph;
    throw new InputError('A contact claim requires the "contacts" input, or cells with "centroid_x" and "centroid_y".');
  }

  /** Describes which cells are in contact. */
  describeContacts(): string {
    const radius = this.getRadius();
    if (!radius) return "cells that touch in the mask";
    const source = this.definitions.radius ? "" : ", the median distance to the sixth nearest cell";
    return `centroids within ${this.getPositions().formatLength(radius)}${source}`;
  }

  get neighborhoodSettings() {
    return this.definitions.neighborhoods ?? DEFAULT_NEIGHBORHOOD_SETTINGS;
  }

  getNeighborhoods(): Neighborhoods {
    const { cells, labels, neighborhoods } = this.tables;
    if (this.cache.neighborhoods) return this.cache.neighborhoods;
    if (!labels)
      throw new InputError("A neighborhood requires a label for each cell. Provide a gating tree or labels.");
    const { levels, codes } = getLabelColumn(labels);
    const cellLabels = { levels, codes: gatherUint32(codes, matchRows(cells, labels).right) };
    this.cache.neighborhoods = new Neighborhoods(
      this.getPositions(),
      cellLabels,
      this.neighborhoodSettings,
      neighborhoods,
    );
    return this.cache.neighborhoods;
  }

  /** Returns the neighborhood that is richest in `types`, or undefined if none is rich in them. */
  findNeighborhood(types: readonly string[]): number | undefined {
    const memberships = types.map((type) => this.selectOriginalMembers(type));
    return this.getNeighborhoods().findRichest(memberships);
  }

  /** Returns the cells of the type `name` as they were before any call of `replaceMembers`. */
  private selectOriginalMembers(name: string): MembershipMask {
    const copy = this.createCopy();
    copy.replacedMembers = new Map();
    return copy.selectMembers(name);
  }

  /** Returns each sample's sum of `values` over `members`, or its member count if `values` is omitted. */
  sumBySample(members: MembershipMask, values?: Float64Array): Float64Array {
    const { cellSampleIndices } = this;
    const sums = new Float64Array(this.design.samples.length);
    for (let row = 0; row < members.length; row++)
      if (members[row]) sums[cellSampleIndices[row]] += values ? values[row] : 1;
    return sums;
  }

  /** Returns the mean of `values` over `members`, with each sample's sum of squares. Missing values are skipped. */
  computeMeanRatios(members: MembershipMask, values: Float64Array): SampleRatios & { squareSums: Float64Array } {
    const { cellSampleIndices } = this;
    const [numerators, denominators, squareSums] = [0, 1, 2].map(() => new Float64Array(this.design.samples.length));
    for (let row = 0; row < members.length; row++) {
      if (!members[row] || Number.isNaN(values[row])) continue;
      numerators[cellSampleIndices[row]] += values[row];
      squareSums[cellSampleIndices[row]] += values[row] ** 2;
      denominators[cellSampleIndices[row]]++;
    }
    return { numerators, denominators, squareSums, minDenominator: MIN_CELLS_PER_UNIT };
  }

  /**
   * Returns the per-sample numerators and denominators of `measure`. Shares are in percent, densities are in cells per
   * mm², and intensities are raw.
   */
  computeRatios(measure: RatioMeasure): SampleRatios {
    if (measure.kind === "marker")
      return this.computeMeanRatios(this.selectMembers(measure.of), this.getIntensities(measure.marker));
    if (measure.kind === "density") {
      const numerators = this.sumBySample(this.selectMembers(measure.type));
      const denominators = this.design.getAreas().map((area, sample) => (this.excludedSamples.has(sample) ? 0 : area));
      return { numerators, denominators, minDenominator: 0 };
    }
    const members =
      measure.kind === "share" ? this.selectMembers(measure.type) : this.selectNeighborhood(measure.types);
    const population = this.selectMembers((measure.kind === "share" ? measure.of : undefined) ?? ALL_CELLS_TYPE_NAME);
    const numerators = this.sumBySample(intersectMemberships(members, population)).map((count) => 100 * count);
    return { numerators, denominators: this.sumBySample(population), minDenominator: MIN_CELLS_PER_UNIT };
  }

  private selectNeighborhood(types: readonly string[]): MembershipMask {
    const neighborhood = this.findNeighborhood(types);
    const { cellNeighborhoods } = [...this.replacedMembers].reduce(
      (neighborhoods, [name, members]) => neighborhoods.removeMembers(this.selectOriginalMembers(name), members),
      this.getNeighborhoods(),
    );
    const members = new Uint8Array(cellNeighborhoods.length);
    for (let row = 0; row < members.length; row++) if (cellNeighborhoods[row] === neighborhood) members[row] = 1;
    return members;
  }
}
