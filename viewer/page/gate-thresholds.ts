import { findParentPopulation, type GateNode, getPathToRoot, groupIntoClauses } from "../../modules/data/gates.ts";
import type { ThresholdSetting } from "../server/edits/update-thresholds.ts";
import type { GatingResult } from "../server/gating.ts";

/** A marker within the population of the node `parent`. */
export interface Gate {
  readonly marker: string;
  readonly parent: number;
}

export interface ResolvedThreshold {
  /** The threshold, or NaN if none could be set. */
  readonly value: number;
  readonly source: "sample" | "fixed" | "fitted";
}

/** Returns the distinct gates that the rules of `nodes` use, grouped by population in tree order. */
export function listGates(nodes: readonly GateNode[]): Gate[] {
  const gates = nodes.flatMap(({ conditions }, node) =>
    conditions.map(({ marker }) => ({ marker, parent: findParentPopulation(nodes, node) })),
  );
  return [...new Map(gates.map((gate) => [`${gate.parent} ${gate.marker}`, gate])).values()].sort(
    (a, b) => a.parent - b.parent,
  );
}

/** Returns the threshold that applies to `gate` in `sample` or, if that is undefined, in a sample of average staining. */
export function resolveThreshold(
  gating: GatingResult,
  treeSettings: readonly ThresholdSetting[],
  gate: Gate,
  sample?: string,
): ResolvedThreshold {
  const { nodes, manualSettings, gates, gains } = gating;
  const selectMarker = (settings: readonly ThresholdSetting[]) =>
    settings.filter(({ marker }) => marker === gate.marker);
  const settings = selectMarker(manualSettings).length > 0 ? selectMarker(manualSettings) : selectMarker(treeSettings);
  const sampleSetting = settings.find((setting) => sample !== undefined && setting.sample === sample);
  if (sampleSetting) return { value: sampleSetting.value, source: "sample" };
  for (const node of getPathToRoot(nodes, gate.parent)) {
    const parent = node > 0 ? nodes[node].name : undefined;
    const setting = settings.find((entry) => entry.sample === undefined && entry.parent === parent);
    if (setting) return { value: setting.value, source: "fixed" };
  }
  const result = gates.find(({ marker, parent }) => marker === gate.marker && parent === nodes[gate.parent].name);
  const gain = gains.find((entry) => entry.marker === gate.marker && entry.sample === sample)?.gain ?? 1;
  return { value: (result?.threshold ?? Number.NaN) * gain, source: "fitted" };
}

/** Returns whether the gates file sets `marker` separately for some population, which excludes per-sample thresholds. */
export const hasPopulationSettings = (settings: readonly ThresholdSetting[], marker: string) =>
  settings.some((setting) => setting.marker === marker && setting.parent !== undefined);

/**
 * Returns `settings` with the threshold of `gate` set for `sample`, or for all samples if that is undefined. An undefined
 * `value` removes the setting. A marker has one threshold for all populations, unless the file already distinguishes them.
 */
export function setThreshold(
  settings: readonly ThresholdSetting[],
  nodes: readonly GateNode[],
  { marker, parent: parentNode }: Gate,
  sample: string | undefined,
  value: number | undefined,
): ThresholdSetting[] {
  const parent = parentNode > 0 && hasPopulationSettings(settings, marker) ? nodes[parentNode].name : undefined;
  const others = settings.filter(
    (setting) => setting.marker !== marker || setting.parent !== parent || setting.sample !== sample,
  );
  return value === undefined ? others : [...others, { marker, parent, sample, value }];
}

export interface ConditionCheck {
  readonly marker: string;
  readonly positive: boolean;
  readonly value: number;
  readonly threshold: number;
  /** Whether the cell satisfies the condition, or another alternative of its clause. */
  readonly isSatisfied: boolean;
  /** Whether the condition is an alternative to the previous one. */
  readonly or?: true;
}

/** Evaluates the rules from the root to `node` on one cell, with the thresholds that the run used. */
export function checkConditions(
  gating: GatingResult,
  node: number,
  sample: string,
  getValue: (marker: string) => number,
): ConditionCheck[] {
  const { nodes, settings } = gating;
  return getPathToRoot(nodes, node)
    .reverse()
    .flatMap((ancestor) =>
      groupIntoClauses(nodes[ancestor].conditions).flatMap((clause) => {
        const checks = clause.map(({ marker, positive, or }) => {
          const threshold = resolveThreshold(
            gating,
            settings,
            { marker, parent: findParentPopulation(nodes, ancestor) },
            sample,
          ).value;
          return { marker, positive, or, threshold, value: getValue(marker) };
        });
        const isSatisfied = checks.some(({ positive, value, threshold }) => value > threshold === positive);
        return checks.map((check) => ({ ...check, isSatisfied }));
      }),
    );
}
