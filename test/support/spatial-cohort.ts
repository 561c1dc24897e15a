import type { Claims } from "../../modules/data/claims.ts";
import {
  type ColumnRole,
  numberColumn,
  type Table,
  tableFromRecords,
  tableRecords,
  textColumn,
} from "../../modules/data/table.ts";
import { Random, type Seed } from "../../modules/numerics/random.ts";
import { type ClaimResult, testClaims } from "../../modules/robustness/claims/test-claims.ts";

/** One cell: its sample, its label and centroid, and any marker values. */
export type CellRecord = { sample: string; label: string; x: number; y: number; markers?: Record<string, number> };

/** Converts cells to the `cells` and `labels` inputs of test-claims. `types` are labels that no cell may have. */
export function createCellTables(
  records: readonly CellRecord[],
  types: readonly string[] = [],
): { cells: Table; labels: Table } {
  const createColumn = (name: string, getValue: (record: CellRecord, row: number) => number, role: ColumnRole) =>
    numberColumn(name, records.map(getValue), role);
  const samples = records.map(({ sample }) => sample);
  const keys = [textColumn("sample", samples, "key"), createColumn("cell", (_, row) => row + 1, "key")];
  const measurements = [
    createColumn("centroid_x", ({ x }) => x, "geometry"),
    createColumn("centroid_y", ({ y }) => y, "geometry"),
    ...Object.keys(records[0].markers ?? {}).map((name) =>
      createColumn(name, ({ markers = {} }) => markers[name], "marker"),
    ),
  ];
  const levels = [...new Set([...types, ...records.map(({ label }) => label)])];
  const labels = {
    ...textColumn("label", []),
    levels,
    codes: Uint32Array.from(records, ({ label }) => levels.indexOf(label)),
  };
  return {
    cells: { rows: records.length, columns: [...keys, ...measurements] },
    labels: { rows: records.length, columns: [...keys, labels] },
  };
}

type ClaimInputs = Omit<Parameters<typeof testClaims>[1], "alpha" | "correction" | "permutations" | "spillover">;

/** Returns the result of each claim by name, without correction for multiple testing. */
export function evaluateClaimsByName(claims: Claims, inputs: ClaimInputs): Record<string, ClaimResult> {
  const { results } = testClaims(claims, {
    alpha: 0.05,
    correction: "none",
    permutations: 0,
    spillover: false,
    ...inputs,
  });
  return Object.fromEntries(tableRecords(results).map((result) => [result.claim, result as ClaimResult]));
}

/** The typical share of each simulated type. The other cells are Stroma. */
export const SIMULATED_SHARES = { "0.5%": 0.005, "2%": 0.02, "20%": 0.2 };

interface CohortSettings {
  readonly seed: Seed;
  /** The numbers of patients in the groups `a` and `b`. */
  readonly groupSizes: readonly number[];
  /** The median number of cells of a patient in group `b`. Patients in group `a` have half as many. */
  readonly cellCount: number;
  /** The factor by which each type is more frequent in one half of the tissue. With 1, labels are independent. */
  readonly clustering: number;
  /** The factor on shares, intensities and the hazard in group `a`, which also has more clustering. */
  readonly effect: number;
}

/**
 * Simulates a cohort with one sample per patient. Cell counts, shares and intensities are log-normal across patients,
 * and the cell density varies within a sample. The marker M is higher in group `a` by the factor `effect`, and N is
 * higher in the simulated types.
 */
export function simulateSpatialCohort({ seed, groupSizes, cellCount, clustering, effect }: CohortSettings) {
  const random = new Random(seed);
  const drawFactor = (logDeviation: number) => Math.exp(logDeviation * random.normal());
  const cells: CellRecord[] = [];
  const sheet = groupSizes.flatMap((size, groupIndex) =>
    Array.from({ length: size }, (_, patient) => {
      const group = "ab"[groupIndex];
      const sample = `${group}${patient}`;
      const factor = group === "a" ? effect : 1;
      const count = Math.ceil((group === "a" ? 0.5 : 1) * cellCount * drawFactor(0.8)) + 20;
      const side = 15 * Math.sqrt(count);
      const shares = Object.values(SIMULATED_SHARES).map((share) => share * drawFactor(0.6) * Math.sqrt(factor));
      const enrichment = clustering === 1 ? 1 : clustering * factor * drawFactor(0.3);
      const [level, typeLevel] = [20 * factor * drawFactor(0.3), effect * drawFactor(0.2)];
      for (let cell = 0; cell < count; cell++) {
        const [x, y] = [side * random.uniform(), side * random.uniform() ** 1.5];
        let draw = (random.uniform() * (1 + enrichment)) / (2 * (x < side / 2 ? enrichment : 1));
        const label = Object.keys(SIMULATED_SHARES).find((_, type) => {
          draw -= shares[type];
          return draw < 0;
        });
        const noise = drawFactor(0.8);
        cells.push({
          sample,
          label: label ?? "Stroma",
          x,
          y,
          markers: { M: level * noise, N: 20 * noise * (label ? typeLevel : 1) },
        });
      }
      const [eventTime, censoringTime] = [-Math.log(1 - random.uniform()) / factor, random.uniform(0, 3)];
      return {
        sample,
        group,
        area_mm2: (side * side) / 1e6,
        age: 60 + 10 * random.normal(),
        site: random.below(2),
        time: Math.min(eventTime, censoringTime),
        event: Number(eventTime < censoringTime),
      };
    }),
  );
  return { ...createCellTables(cells, Object.keys(SIMULATED_SHARES)), samples: tableFromRecords(sheet) };
}
