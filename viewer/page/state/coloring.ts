import { computed, signal } from "@preact/signals";
import { UNKNOWN_LABEL } from "../../../modules/data/gates.ts";
import type { ClaimEvidence } from "../../server/claim-store.ts";
import { COLUMN_NAMES } from "../../shared/column-names.ts";
import { getCategoryColor, HIGHLIGHT_COLORS, RAMP_COLORS } from "../colors.ts";
import { createQuantileEstimator } from "../distribution.ts";
import { resolveThreshold } from "../gate-thresholds.ts";
import { evidence, evidenceMode, MIN_FLIP_FRACTION } from "./claims.ts";
import { brush, type GateValues, gate, getThreshold, sampleGateValues, secondGate, secondMarker } from "./gate.ts";
import { createResource } from "./resource.ts";
import { activeTab, type ColumnData, cells, gating, sample, segmentation } from "./run.ts";
import { activeTeachMode, cellIds, labelsByCellId } from "./teach.ts";

export interface Category {
  readonly name: string;
  readonly color: string;
  /** Whether the cells are filled, or are only context, whatever the chosen style. */
  readonly emphasis?: "filled" | "faint";
}

/** A category for each cell of the current sample. */
export interface Coloring {
  readonly categories: readonly Category[];
  readonly codes: Uint16Array;
  /** For a numeric column, the values of the first and the last color. The categories are then the color ramp. */
  readonly range?: readonly [number, number];
}

const MISSING_CATEGORY: Category = { name: "Not analyzed", color: HIGHLIGHT_COLORS.muted, emphasis: "faint" };
const CONTEXT_CATEGORY: Category = { ...MISSING_CATEGORY, name: "Other cells" };
const FIXED_LEVEL_COLORS = new Map([
  [UNKNOWN_LABEL, HIGHLIGHT_COLORS.neutral],
  ["Same type", HIGHLIGHT_COLORS.neutral],
  ["Changed type", HIGHLIGHT_COLORS.primary],
  ["New cell", HIGHLIGHT_COLORS.secondary],
]);

/** The column that the user chose to color by. The empty string selects one color for all cells. */
export const chosenColumnName = signal<string | undefined>(undefined);
export const cellStyle = signal<"Outline" | "Fill">("Outline");
export const areCellsVisible = signal(true);
export const fillOpacity = signal(0.65);
export const hiddenCategories = signal<ReadonlySet<string>>(new Set());

export const colorColumnName = computed(() => {
  const columns = cells.value.data?.columns ?? [];
  const defaultName = columns.find(({ role, levels }) => role === "value" && levels)?.name;
  const preferredNames = [
    activeTab.value === "Look" ? chosenColumnName.value : undefined,
    COLUMN_NAMES.type,
    defaultName,
  ];
  return preferredNames.find((name) => name === "" || columns.some((column) => column.name === name)) ?? "";
});
const colorColumn = createResource(() => cells.value.data?.loadColumn(colorColumnName.value));

/** The color index of each type. Entries are never removed, so a type keeps its color across samples and reruns. */
const typeColorIndices = new Map<string, number>();

export function getTypeColor(name: string): string {
  const treeTypes =
    gating.value.data?.nodes
      .slice(1)
      .filter(({ assignable }) => assignable)
      .map((node) => node.name) ?? [];
  const fixedColor = FIXED_LEVEL_COLORS.get(name);
  if (fixedColor) return fixedColor;
  for (const type of [...treeTypes, name])
    if (!typeColorIndices.has(type)) typeColorIndices.set(type, typeColorIndices.size);
  return getCategoryColor(typeColorIndices.get(name) as number);
}

function colorByLevel({ name, levels = [], values }: ColumnData): Coloring {
  const isType = /\btype$/.test(name);
  // Types keep the order of their gating tree, whose root is moved to the end.
  const compareTypes = (first: string, second: string) =>
    Number(first === UNKNOWN_LABEL) - Number(second === UNKNOWN_LABEL);
  const sortedLevels = levels
    .toSorted(isType ? compareTypes : new Intl.Collator("en", { numeric: true }).compare)
    .filter(Boolean);
  const categories = sortedLevels.map((level, index): Category => {
    const color = isType ? getTypeColor(level) : getCategoryColor(/^\d+$/.test(level) ? Number(level) : index);
    return {
      name: level,
      color,
      emphasis: name === COLUMN_NAMES.typeChange && level !== "Same type" ? "filled" : undefined,
    };
  });
  const codeByLevel = levels.map((level) => (level === "" ? categories.length : sortedLevels.indexOf(level)));
  const missingName = name.startsWith("Alternative") ? "None" : MISSING_CATEGORY.name;
  return {
    categories: [...categories, { ...MISSING_CATEGORY, name: missingName }],
    codes: new Uint16Array(values).map((level) => codeByLevel[level]),
  };
}

function colorByValue({ role, values }: ColumnData): Coloring {
  const getQuantile = createQuantileEstimator(values);
  const isFraction = role === "value" && getQuantile(0) >= 0 && getQuantile(1) <= 1;
  const [low, high] = isFraction ? [0, 1] : [getQuantile(0.01), getQuantile(0.99)];
  const codes = new Uint16Array(values.length).map((_, row) => {
    const index = Math.floor(((values[row] - low) / (high - low || 1)) * RAMP_COLORS.length);
    return Number.isNaN(index) ? RAMP_COLORS.length : Math.max(0, Math.min(RAMP_COLORS.length - 1, index));
  });
  return {
    categories: [...RAMP_COLORS.map((color) => ({ name: "", color })), MISSING_CATEGORY],
    codes,
    range: [low, high],
  };
}

const columnColoring = computed((): Coloring | undefined => {
  const { data: column, isLoading } = colorColumn.value;
  if (!cells.value.data || isLoading || gating.value.isLoading) return undefined;
  if (column) return column.levels ? colorByLevel(column) : colorByValue(column);
  return {
    categories: [{ name: "Cells", color: HIGHLIGHT_COLORS.primary }],
    codes: new Uint16Array(cells.value.data.count),
  };
});

/** Returns, for each cell, `2 * (y > yThreshold) + (x > xThreshold)`, or 4 if the cell is outside the gate's population. */
export function classifyQuadrants(
  x: Float64Array,
  xThreshold: number,
  y: Float64Array,
  yThreshold: number,
): Uint16Array {
  const codes = new Uint16Array(x.length);
  for (let row = 0; row < x.length; row++)
    codes[row] = Number.isNaN(x[row]) ? 4 : (y[row] > yThreshold ? 2 : 0) + (x[row] > xThreshold ? 1 : 0);
  return codes;
}

/** The colors of the codes 0 to 3 of `classifyQuadrants` for two markers. */
export const QUADRANT_COLORS = [
  HIGHLIGHT_COLORS.neutral,
  HIGHLIGHT_COLORS.primary,
  HIGHLIGHT_COLORS.secondary,
  HIGHLIGHT_COLORS.both,
];

function colorByGate({ x, y }: GateValues): Coloring | undefined {
  const [current, gatingResult] = [gate.value, gating.value.data];
  if (!current || !gatingResult) return undefined;
  if (y && brush.value) {
    const [minX, maxX, minY, maxY] = brush.value;
    const codes = new Uint16Array(x.length).map((_, row) =>
      Number(!(x[row] >= minX && x[row] <= maxX && y[row] >= minY && y[row] <= maxY)),
    );
    return {
      categories: [
        { name: "In the plot's selection", color: HIGHLIGHT_COLORS.primary, emphasis: "filled" },
        CONTEXT_CATEGORY,
      ],
      codes,
    };
  }
  const { marker } = current;
  const threshold = getThreshold(current, sample.value)?.value ?? Number.NaN;
  const secondThreshold = getThreshold(secondGate.value, sample.value)?.value;
  if (y && secondThreshold !== undefined) {
    const names = ["− −", "+ −", "− +", "+ +"].map((signs) => `${marker}${signs[0]} ${secondMarker.value}${signs[2]}`);
    const categories = names.map(
      (name, code): Category => ({ name, color: QUADRANT_COLORS[code], emphasis: code === 0 ? "faint" : undefined }),
    );
    return {
      categories: [...categories, CONTEXT_CATEGORY],
      codes: classifyQuadrants(x, threshold, y, secondThreshold),
    };
  }
  const runThreshold = resolveThreshold(gatingResult, gatingResult.settings, current, sample.value).value;
  const categories: Category[] = [
    { name: `${marker}−`, color: HIGHLIGHT_COLORS.neutral, emphasis: "faint" },
    { name: `Newly ${marker}+`, color: HIGHLIGHT_COLORS.both },
    { name: `No longer ${marker}+`, color: HIGHLIGHT_COLORS.lost },
    { name: `${marker}+`, color: HIGHLIGHT_COLORS.primary },
  ];
  return { categories: [...categories, CONTEXT_CATEGORY], codes: classifyQuadrants(x, threshold, x, runThreshold) };
}

function colorByEvidence({ categories, codes, type, isMember, flipCounts, replicates }: ClaimEvidence): Coloring {
  if (evidenceMode.value === "flips" && replicates.length > 0) {
    const isFlipping = (row: number) => flipCounts[row] >= MIN_FLIP_FRACTION * replicates.length;
    return {
      categories: [
        { name: `Stops being ${type}`, color: HIGHLIGHT_COLORS.lost, emphasis: "filled" },
        { name: `Becomes ${type}`, color: HIGHLIGHT_COLORS.secondary, emphasis: "filled" },
        { name: `Stays ${type}`, color: HIGHLIGHT_COLORS.primary },
        CONTEXT_CATEGORY,
      ],
      codes: Uint16Array.from(isMember, (flag, row) => (isFlipping(row) ? 1 : 3) - flag),
    };
  }
  const hasDrivers = categories[1] === `Other ${type}`;
  const colors = [HIGHLIGHT_COLORS.primary, ...(hasDrivers ? ["#fff2c2"] : []), HIGHLIGHT_COLORS.secondary];
  return {
    categories: [
      ...categories.map(
        (name, code): Category => ({
          name,
          color: colors[code] ?? getCategoryColor(code),
          emphasis: code === 0 ? "filled" : undefined,
        }),
      ),
      CONTEXT_CATEGORY,
    ],
    codes: Uint16Array.from(codes, (code) => (code < 0 ? categories.length : code)),
  };
}

/** Fills each example in its label's color, over the outlines of the current types. */
function colorByExample(types: Coloring, ids: readonly string[]): Coloring {
  const labels = [...new Set(labelsByCellId.value.values())];
  const categories = labels.map(
    (name): Category => ({ name: `Labeled ${name}`, color: getTypeColor(name), emphasis: "filled" }),
  );
  const codes = types.codes.map((code, row) => {
    const label = labelsByCellId.value.get(ids[row]);
    return label === undefined ? code : types.categories.length + labels.indexOf(label);
  });
  return { categories: [...types.categories, ...categories], codes };
}

/** The coloring that the active tab calls for. It is undefined while its values load. */
export const coloring = computed((): Coloring | undefined => {
  if (!cells.value.data) return undefined;
  if (activeTab.value === "Gate" && gate.value && !sampleGateValues.value.error)
    return sampleGateValues.value.data && colorByGate(sampleGateValues.value.data);
  if (segmentation.value === 0 && evidence.value.isLoading) return undefined;
  if (segmentation.value === 0 && evidence.value.data) return colorByEvidence(evidence.value.data);
  const types = columnColoring.value;
  return types && activeTeachMode.value === "Label cells" && cellIds.value.data
    ? colorByExample(types, cellIds.value.data)
    : types;
});

export const coloringError = computed(() => colorColumn.value.error);
