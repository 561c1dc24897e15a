import { formatInteger, formatPercent } from "../../../../engine/common/format.ts";
import { type Claim, getClaimMeasure, listClaimTypes } from "../../../data/claims.ts";
import type { DocumentBlock } from "../../../data/document.ts";
import { UNKNOWN_LABEL } from "../../../data/gates.ts";
import { renderSvgDocument } from "../../../io/render/svg.ts";
import { sum } from "../../../numerics/statistics.ts";
import { ALL_CELLS_TYPE_NAME } from "../../../phenotype/cell-types.ts";
import { MAX_SERIES_COUNT } from "../../../plot/palette.ts";
import type { Cohort } from "../../../robustness/claims/cohort.ts";
import { formatSignificantDigits } from "../../../robustness/claims/format.ts";
import { UNEXPOSED_SET_SUFFIX } from "../../../robustness/claims/spillover.ts";
import type { StudySample } from "../../../robustness/claims/study-design.ts";
import type { ClaimUnitRow } from "../../../robustness/claims/test-claims.ts";
import type { ResultRow } from "../../common/result-tables.ts";
import { drawNeighborhoodCompositions } from "../pictures/neighborhood-compositions.ts";
import type { CellColoring, TissuePainter, TissueTile } from "./tissue-painter.ts";

export interface TissueSources {
  readonly cohort: Cohort;
  /** Undefined if the cells have neither masks nor centroids. */
  readonly painter?: TissuePainter;
  /** The rows of the `types` table of the step that assigned the labels, by type. */
  readonly typeRows: ReadonlyMap<string, ResultRow>;
  /** Returns the color of a type in the figures that show every type. */
  readonly getColor: (type: string) => string;
}

const OTHER_CELLS = { name: "other cells", color: "#D9D9D9" };
/** Colors that differ in hue and lightness, for the few types of one claim. */
const HIGHLIGHT_COLORS = ["#EE6677", "#2B5C94", "#CCBB44", "#228833", "#66CCEE", "#AA3377"];
const MAX_OVERVIEW_TILES = 48;

const countBySample = (cohort: Cohort, type: string) => cohort.sumBySample(cohort.selectMembers(type));

const selectLayers = (cohort: Cohort, types: readonly string[]) =>
  types.map((name) => ({ name, members: cohort.selectMembers(name) }));

/** Colors each cell by the smallest of `layers` that contains it. A layer that is left with no cell has no entry. */
function colorCells(
  cohort: Cohort,
  layers: ReturnType<typeof selectLayers>,
  getColor: (name: string, index: number) => string,
) {
  const sizes = layers.map(({ members }) => sum(members));
  const codes = new Uint8Array(cohort.cellSampleIndices.length);
  for (const index of [...sizes.keys()].sort((a, b) => sizes[b] - sizes[a])) {
    const { members } = layers[index];
    for (let row = 0; row < codes.length; row++) if (members[row]) codes[row] = index + 1;
  }
  const usedCodes = [...layers.map((_, index) => index + 1), 0].filter((code) => codes.includes(code));
  const entries = usedCodes.map((code, index) =>
    code === 0 ? OTHER_CELLS : { name: layers[code - 1].name, color: getColor(layers[code - 1].name, index) },
  );
  return { entries, codes: codes.map((code) => usedCodes.indexOf(code)) };
}

async function createTileFigure(
  { painter }: TissueSources,
  tiles: readonly TissueTile[],
  coloring: CellColoring,
  text: { title: string; caption: string },
): Promise<DocumentBlock[]> {
  if (!painter || tiles.length === 0) return [];
  return [{ kind: "figure", ...text, svg: renderSvgDocument(await painter.drawTiles(tiles, coloring), text.title) }];
}

async function createCompositionFigure({ cohort, getColor }: TissueSources, selected?: number): Promise<DocumentBlock> {
  const title = "What each neighborhood is made of.";
  const picture = await drawNeighborhoodCompositions(cohort.getNeighborhoods().toTable(), getColor, selected);
  return { kind: "figure", title, svg: renderSvgDocument(picture, title) };
}

const formatSampleName = ({ name, group }: StudySample) => (group ? `${name} (${group})` : name);

function createCountTable({ cohort }: TissueSources, types: readonly string[]): DocumentBlock {
  const { samples, unit } = cohort.design;
  const counts = [ALL_CELLS_TYPE_NAME, ...types].map((type) => countBySample(cohort, type));
  const hasPatients = unit === "patient";
  const rows = samples.map((sample) => [
    formatSampleName(sample),
    ...(hasPatients ? [sample.unit] : []),
    ...counts.map((typeCounts) => formatInteger(typeCounts[sample.index])),
  ]);
  const header = ["Sample", ...(hasPatients ? ["Patient"] : []), "All cells", ...types];
  return { kind: "details", summary: "Cells in each sample", blocks: [{ kind: "table", header, rows }] };
}

function describeGateQuality({ cohort, typeRows }: TissueSources, type: string): string {
  const row = typeRows.get(type);
  if (row) {
    const status = row.gates ? `${row.status} (${row.gates})` : String(row.status);
    const separation =
      Number.isFinite(row.separation) && `separation ${formatSignificantDigits(Number(row.separation), 2)}`;
    const ambiguity =
      Number(row.ambiguous) >= 0.005 && `${formatPercent(Number(row.ambiguous))} also match another type`;
    return [status, separation, ambiguity].filter(Boolean).join("; ");
  }
  if (cohort.types.names.includes(type) || cohort.getConditions(type).length === 0) return "";
  const [ungated, weak] = [cohort.types.listUngatedMarkers(type), cohort.types.listWeakMarkers(type)];
  if (ungated.length > 0) return `not set (${ungated.join(", ")})`;
  return weak.length > 0 ? `weak (${weak.join(", ")})` : "good";
}

function createTypeTable(sources: TissueSources, types: readonly string[]): DocumentBlock {
  const qualities = types.map((type) => describeGateQuality(sources, type));
  const hasGates = qualities.some(Boolean);
  const rows = types.map((type, index) => {
    const counts = countBySample(sources.cohort, type).sort();
    const range = `${formatInteger(counts[0])} to ${formatInteger(counts[counts.length - 1])}`;
    return [type, formatInteger(sum(counts)), range, ...(hasGates ? [qualities[index]] : [])];
  });
  return { kind: "table", header: ["Type", "Cells", "In one sample", ...(hasGates ? ["Gate quality"] : [])], rows };
}

/** Returns the blocks that show every type in the cohort. There are none if the cells have no labels. */
export async function createOverviewBlocks(sources: TissueSources): Promise<DocumentBlock[]> {
  const { cohort } = sources;
  const { names } = cohort.types;
  if (names.length === 0) return [];
  const totals = new Map(names.map((name) => [name, sum(countBySample(cohort, name))]));
  const largest = names.toSorted((a, b) => Number(totals.get(b)) - Number(totals.get(a))).slice(0, MAX_SERIES_COUNT);
  const types = names.filter((name) => largest.includes(name));
  const samples = cohort.design.samples.toSorted((a, b) => Number(a.group > b.group) - Number(a.group < b.group));
  const tileCount = Math.min(samples.length, MAX_OVERVIEW_TILES);
  const tiles = Array.from({ length: tileCount }, (_, index) => {
    const sample = samples[Math.floor((index * samples.length) / tileCount)];
    return { sample, captionLines: [formatSampleName(sample)] };
  });
  const coloring = colorCells(
    cohort,
    selectLayers(
      cohort,
      types.filter((type) => type !== UNKNOWN_LABEL),
    ),
    sources.getColor,
  );
  const selection =
    tileCount < samples.length
      ? `${tileCount} of the ${samples.length} samples are shown, spread evenly over the groups. `
      : "";
  const caption = `${selection}Each sample is scaled to fit its frame. Every cell's label is in tables/cells.csv.`;
  return [
    createTypeTable(sources, types),
    createCountTable(sources, types),
    ...(await createTileFigure(sources, tiles, coloring, { title: "Types on the tissue.", caption })),
  ];
}

/**
 * Selects the samples that illustrate a claim by the rank of their units' values, so that they are not picked to suit
 * it: the median and the highest of each of two groups, or else the lowest, the median and the highest.
 */
function selectExampleTiles(cohort: Cohort, points: readonly ClaimUnitRow[]): TissueTile[] {
  const cellCounts = countBySample(cohort, ALL_CELLS_TYPE_NAME);
  const samples = cohort.design.samples.toSorted((a, b) => cellCounts[b.index] - cellCounts[a.index]);
  const sets = [
    ...Map.groupBy(
      points.filter(({ set }) => !set.endsWith(UNEXPOSED_SET_SUFFIX)),
      ({ set }) => set,
    ),
  ];
  const groupSets = sets.filter(([set]) => samples.some(({ group }) => group === set));
  const comparesGroups = groupSets.length > 1;
  const ranks = comparesGroups ? { median: 0.5, highest: 1 } : { median: 0.5, lowest: 0, highest: 1 };
  return (comparesGroups ? groupSets.slice(0, 2) : sets.slice(0, 1)).flatMap(([set, setPoints]) => {
    const sorted = setPoints.toSorted((a, b) => a.value - b.value);
    const candidates = comparesGroups ? samples.filter(({ group }) => group === set) : samples;
    const setTiles = Object.entries(ranks).flatMap(([rankName, rank]) => {
      const { unit, value } = sorted[Math.floor(rank * (sorted.length - 1))];
      const sample =
        candidates.find((candidate) => candidate.unit === unit) ?? candidates.find(({ name }) => name === unit);
      if (!sample) return [];
      const valueText = `${sorted.length > 1 ? `${rankName}: ` : ""}${formatSignificantDigits(value)}`;
      return { sample, rank, captionLines: [formatSampleName(sample), valueText] };
    });
    return setTiles
      .filter((tile, index) => setTiles.findIndex(({ sample }) => sample === tile.sample) === index)
      .sort((a, b) => a.rank - b.rank);
  });
}

/** Returns the blocks that show the types of `claim`: on the tissue, with their gates' quality, and as counts. */
export async function createClaimTissueBlocks(
  sources: TissueSources,
  claim: Claim,
  points: readonly ClaimUnitRow[],
): Promise<DocumentBlock[]> {
  const { cohort } = sources;
  const types = [...new Set(listClaimTypes(claim))].filter((type) => type !== ALL_CELLS_TYPE_NAME);
  if (types.length === 0) return [];
  const measure = getClaimMeasure(claim);
  const neighborhood = measure?.kind === "neighborhood" ? cohort.findNeighborhood(measure.types) : undefined;
  const layers =
    neighborhood === undefined
      ? selectLayers(cohort, types.slice(0, HIGHLIGHT_COLORS.length))
      : [
          {
            name: `neighborhood ${neighborhood + 1}`,
            members: Uint8Array.from(cohort.getNeighborhoods().cellNeighborhoods, (index) =>
              Number(index === neighborhood),
            ),
          },
        ];
  const coloring = colorCells(cohort, layers, (_, index) => HIGHLIGHT_COLORS[index]);
  return [
    ...(measure?.kind === "neighborhood" ? [await createCompositionFigure(sources, neighborhood)] : []),
    ...(await createTileFigure(sources, selectExampleTiles(cohort, points), coloring, { title: "", caption: "" })),
    createTypeTable(sources, types),
    createCountTable(sources, types),
  ];
}
