import { InputError } from "../../engine/common/errors.ts";
import { type Claims, getClaimMeasure, listClaimTypes } from "../../modules/data/claims.ts";
import {
  columnNamed,
  type Field,
  keyedLike,
  numberColumn,
  numbersNamed,
  type Table,
  tableRecords,
} from "../../modules/data/table.ts";
import { claims as claimsType } from "../../modules/ports/claims.type.ts";
import { gates as gatesType } from "../../modules/ports/gates.type.ts";
import { Cohort } from "../../modules/robustness/claims/cohort.ts";
import { COLUMN_NAMES } from "../shared/column-names.ts";
import { LruCache, measureArrayBytes } from "../shared/lru-cache.ts";
import { findCellRows, MISSING_ROW } from "./align-rows.ts";
import type { CellStore } from "./cell-store.ts";
import { classifyClaimCells } from "./claim-cells.ts";
import { type GraphTask, ignoreMissingValue, type RecordedRun } from "./recorded-run.ts";
import type { Segmentation } from "./segmentations.ts";

const MAX_CACHED_MEMBERSHIP_BYTES = 128 << 20;

const MAX_SHOWN_MARKERS = 3;

type TableRow = Readonly<Record<string, Field | undefined>>;

/** The value of one experimental unit, which is a patient or a sample, in one of the sets that a claim compares. */
export interface ClaimUnit {
  readonly set: string;
  readonly unit: string;
  readonly value: number;
  readonly samples: readonly string[];
}

export interface ClaimInfo {
  readonly name: string;
  readonly verdict: string;
  readonly finding: string;
  readonly reason: string;
  /** The axis label for the values of `units`. */
  readonly unitScale: string;
  readonly units: readonly ClaimUnit[];
  /** The markers that the claim measures, or that define its first two types. */
  readonly markers: readonly string[];
}

/** The cells behind a claim in one sample. Each array has one entry per cell of the reference segmentation. */
export interface ClaimEvidence {
  readonly categories: readonly string[];
  /** An index into `categories`, or -1 for a cell that the claim does not involve. */
  readonly codes: readonly number[];
  /** The claim's first type, whose membership `isMember` and `flipCounts` describe. */
  readonly type: string;
  readonly isMember: readonly number[];
  /** The number of the other segmentations in which the cell has the opposite membership. */
  readonly flipCounts: readonly number[];
  /** The indices of the segmentations that `flipCounts` covers. */
  readonly replicates: readonly number[];
}

const findClaimsTask = (segmentation?: Segmentation) =>
  segmentation?.analyses.find(({ module }) => module === "test-claims");

/** Links the verdicts of a run to its samples and cells. */
export class ClaimStore {
  private readonly memberships = new LruCache<Table>(MAX_CACHED_MEMBERSHIP_BYTES, measureArrayBytes);
  private readonly referenceCohort = new LruCache<{ cohort: Cohort; cells: Table }>(1, () => 1);
  private readonly referenceTask?: GraphTask;
  private readonly run: RecordedRun;
  private readonly cells: CellStore;

  constructor(run: RecordedRun, cells: CellStore) {
    this.run = run;
    this.cells = cells;
    this.referenceTask = findClaimsTask(cells.segmentations[0]);
  }

  /** Returns each sample's row of the study design, with its `patient` and `group`. */
  async loadSampleRows(): Promise<TableRow[]> {
    const task = this.referenceTask ?? this.cells.segmentations[0]?.analyses.find(({ inputs }) => inputs.samples);
    return task?.inputTypes.samples === "table" && task.inputs.samples
      ? tableRecords(await this.run.loadTable(task.inputs.samples))
      : [];
  }

  async listClaims(): Promise<ClaimInfo[]> {
    if (!this.referenceTask) return [];
    const [{ claims }, verdicts, sampleRows] = [
      await this.loadClaims(),
      await this.loadVerdicts(),
      await this.loadSampleRows(),
    ];
    const results = await this.run.loadRecords<TableRow>(this.referenceTask, "results");
    const unitsByClaim = Map.groupBy(
      await this.run.loadRecords<TableRow>(this.referenceTask, "units"),
      ({ claim }) => claim,
    );
    const cohort = (await this.loadReferenceCohort().catch(ignoreMissingValue))?.cohort;
    const samples = await this.cells.listSamples();
    const groups = new Set(sampleRows.map(({ group }) => group));
    const listUnitSamples = ({ unit, set }: TableRow) => {
      // A patient may have samples in both of the compared groups.
      const rows = sampleRows.filter(({ patient, group }) => patient === unit && (group === set || !groups.has(set)));
      return rows.length > 0 ? rows.map(({ sample }) => String(sample)) : samples.filter((sample) => sample === unit);
    };
    return claims.map((claim) => {
      const [result, verdict] = [results, verdicts].map((rows) => rows.find((row) => row.claim === claim.name));
      const measure = getClaimMeasure(claim);
      const listPositiveMarkers = (name: string) =>
        cohort?.getConditions(name).flatMap(({ marker, positive }) => (positive ? marker : [])) ?? [];
      const [first = [], second = []] = listClaimTypes(claim).map(listPositiveMarkers);
      const markers = [
        ...(measure?.kind === "marker" ? [measure.marker] : []),
        ...first.slice(0, 1),
        ...second.slice(0, 1),
        ...first,
      ];
      return {
        name: claim.name,
        verdict: String(verdict?.verdict ?? (result?.holds ? "holds" : result?.tested ? "not shown" : "not tested")),
        finding: String(result?.finding ?? ""),
        reason: String(verdict?.reason ?? result?.shortage ?? ""),
        unitScale: String(result?.unit_scale ?? ""),
        units: (unitsByClaim.get(claim.name) ?? []).map((row) => ({
          ...{ set: String(row.set), unit: String(row.unit), value: Number(row.value) },
          samples: listUnitSamples(row),
        })),
        markers: [...new Set(markers)].slice(0, MAX_SHOWN_MARKERS),
      };
    });
  }

  /** Returns undefined if the claim is not about cells. */
  async findEvidence(claimName: string, sample: string): Promise<ClaimEvidence | undefined> {
    const claim = this.referenceTask && (await this.loadClaims()).claims.find(({ name }) => name === claimName);
    if (!claim) throw new InputError(`The run has no claim "${claimName}".`);
    const [type] = listClaimTypes(claim);
    if (type === undefined) return undefined;
    const { cohort, cells: pooledCells } = await this.loadReferenceCohort();
    const cells = await this.cells.loadCells(this.cells.segmentations[0], sample);
    const rows = findCellRows(pooledCells, sample, columnNamed(cells, COLUMN_NAMES.id));
    const { categories, codes } = classifyClaimCells(claim, cohort);
    const members = cohort.selectMembers(type);
    const isMember = Array.from(rows, (row) => members[row] ?? 0);
    const flipCounts = isMember.map(() => 0);
    const replicates = await this.listReplicates(claimName);
    for (const index of replicates) {
      const membership = await this.loadMembership(index, type, cohort);
      const replicateRows = await this.cells.matchRows(cells, sample, this.cells.segmentations[index], membership);
      const flags = numbersNamed(membership, "member");
      for (const [cell, row] of replicateRows.entries())
        if (row !== MISSING_ROW && rows[cell] !== MISSING_ROW && flags[row] !== isMember[cell]) flipCounts[cell]++;
    }
    return { categories, codes: Array.from(rows, (row) => codes[row] ?? -1), type, isMember, flipCounts, replicates };
  }

  private loadClaims(): Promise<Claims> {
    return this.run.loadValue((this.referenceTask as GraphTask).inputs.claims[0], claimsType);
  }

  private loadVerdicts(): Promise<TableRow[]> {
    const isReferenceResult = (source: object) => "task" in source && source.task === this.referenceTask?.index;
    const task = this.run.tasks.find(
      ({ module, inputs }) => module === "judge-claims" && inputs.reference.some(isReferenceResult),
    );
    return this.run.loadRecords(task, "verdicts");
  }

  /** Returns the segmentations that the verdict rests on or, if there is no verdict, all but the reference. */
  private async listReplicates(claimName: string): Promise<number[]> {
    const { f1 } = (await this.loadVerdicts()).find(({ claim }) => claim === claimName) ?? {};
    const candidates = [...this.cells.segmentations.entries()].filter(
      ([index, segmentation]) => index > 0 && findClaimsTask(segmentation),
    );
    const selectAt = (column: string, value: unknown) =>
      candidates.filter(([, { coordinates }]) =>
        coordinates.some((entry) => entry.column === column && entry.value === value),
      );
    const selected = [selectAt("level", "own"), selectAt("f1", f1)].find(({ length }) => length > 0) ?? candidates;
    return selected.map(([index]) => index);
  }

  /** Loads the inputs of a `test-claims` task. With `isLabelsOnly`, the large tables of markers and contacts are omitted. */
  private async loadCohort({ inputs }: GraphTask, isLabelsOnly: boolean): Promise<{ cohort: Cohort; cells: Table }> {
    const loadTable = async (port: string) => inputs[port] && this.run.loadTable(inputs[port]);
    const labels = await loadTable("labels");
    const cells = isLabelsOnly && labels ? labels : await loadTable("cells");
    const gates = inputs.gates && (await this.run.loadValue(inputs.gates[0], gatesType));
    const tables = {
      ...{ cells, labels, samples: await loadTable("samples") },
      gates: isLabelsOnly && gates ? { nodes: gates.nodes, thresholds: [] } : gates,
      contacts: isLabelsOnly ? undefined : await loadTable("contacts").catch(ignoreMissingValue),
    };
    return { cohort: new Cohort(tables, await this.loadClaims()), cells };
  }

  private loadReferenceCohort(): Promise<{ cohort: Cohort; cells: Table }> {
    return this.referenceCohort.getOrLoad("", () => this.loadCohort(this.referenceTask as GraphTask, false));
  }

  /** Returns the keys of a segmentation's cells, with the column `member`, which is 1 for the cells of `type`. */
  private loadMembership(segmentationIndex: number, type: string, reference: Cohort): Promise<Table> {
    return this.memberships.getOrLoad(`${segmentationIndex} ${type}`, async () => {
      const isLabelsOnly = reference.listBaseTypes(type).every((name) => reference.types.names.includes(name));
      const task = findClaimsTask(this.cells.segmentations[segmentationIndex]) as GraphTask;
      const { cohort, cells } = await this.loadCohort(task, isLabelsOnly);
      return keyedLike(cells, [numberColumn("member", cohort.selectMembers(type))]);
    });
  }
}
