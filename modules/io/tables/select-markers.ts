import { deduplicateChannelNames } from "../../data/image.ts";
import { type Column, type NumberColumn, renameColumn, type TextColumn } from "../../data/table.ts";
import { compileAlternatives, getNameStem, isGeometryColumnName, isMetadataColumnName } from "./column-names.ts";
import {
  type IntensityName,
  isNumberedSymbol,
  isSymbolName,
  parseIntensityName,
  removeTransformAffix,
} from "./intensity-names.ts";
import { isConstantPerSample, isRowCounter, profileValues, type ValueProfile } from "./value-profile.ts";

/** Minimum number of rows for which a column's values are evidence of its role. */
const MIN_PROFILED_ROWS = 10;
/** Maximum number of distinct values in a column of codes, such as cluster labels. */
const MAX_CODE_LEVELS = 50;

/** Matches the negative controls of CODEX, inForm, CosMx, Xenium and MERSCOPE. */
const CONTROL_PATTERN = compileAlternatives(
  "(blank|empty)(\\d+[a-z]?)?|background|autofluorescence|sampleaf|(negprb|negative|systemcontrol|falsecode)\\d+|negcontrol.*",
);
/** The columns that follow the channels in segflow's own cell tables. */
const FEATURIZE_COLUMNS = "area,centroid_x,centroid_y,major_axis,minor_axis,eccentricity";

/** A numeric column that may be an intensity. */
interface Candidate extends IntensityName {
  readonly column: NumberColumn;
  readonly profile: ValueProfile;
}

/**
 * A decision on a candidate. An ambiguous column is not a marker, and its `ambiguity` stops the steps that need
 * markers.
 */
type Verdict = "marker" | "value" | { readonly ambiguity: string };

const isPlain = ({ compartment, statistic }: IntensityName) => !compartment && !statistic;
const hasSymbolName = ({ target }: IntensityName) => isSymbolName(target);
/** Returns whether the name states both compartment and statistic, as only an analysis tool's export does. */
const isFullyQualified = ({ compartment, statistic }: IntensityName) => Boolean(compartment && statistic);

/**
 * Returns the preference order of a marker's columns, lowest first: the whole cell before a part, and the mean first.
 */
function rankCandidate(candidate: IntensityName): number {
  const { target, compartment, statistic = "level" } = candidate;
  const transformRank = removeTransformAffix(target) === target ? 0 : 50;
  if (isPlain(candidate)) return transformRank;
  const compartmentRank = compartment === "cell" ? 10 : compartment ? 30 : 20;
  return transformRank + compartmentRank + { mean: 0, level: 1, median: 2, sum: 100, spread: 200 }[statistic];
}

/** The kind of values that a table's intensities have. */
interface ValueStyle {
  readonly isFractional: boolean;
  /** Whether the intensities are small counts, of which a rare target may have only zeros and ones. */
  readonly isCounts: boolean;
  readonly maxLevelCount: number;
}

function inferValueStyle(profiles: readonly ValueProfile[]): ValueStyle {
  const isFractional = profiles.filter((profile) => profile.isFractional).length >= 0.2 * profiles.length;
  return {
    isFractional,
    isCounts: !isFractional && profiles.some(({ minimum, oneCount }) => minimum === 0 && oneCount === undefined),
    maxLevelCount: profiles.reduce((maximum, { levelCount }) => Math.max(maximum, levelCount), 0),
  };
}

/** Classifies a column whose name states no statistic, by comparing its values with those of the other intensities. */
function classifyByValues(candidate: Candidate, style: ValueStyle): Verdict {
  const { levelCount, sampleSize, minimum, isSparse, isInteger, isFractional, oneCount } = candidate.profile;
  const rowCount = candidate.column.values.length;
  const isSymbol = hasSymbolName(candidate);
  if (rowCount < MIN_PROFILED_ROWS || oneCount === 0) return "marker";
  const isNumbered = isNumberedSymbol(candidate.target);
  if (oneCount !== undefined) {
    // Poisson counts with this many ones would also have about this many twos.
    const expectedTwoCount = (oneCount * oneCount) / (2 * rowCount);
    const isRareTarget = expectedTwoCount < (oneCount < 0.2 * rowCount ? 12 : 3);
    if (style.isCounts && isRareTarget) return "marker";
    return isSymbol && !/[+-]$/.test(candidate.column.name) ? { ambiguity: "has only the values 0 and 1" } : "value";
  }
  if (/^pca?\d+$/.test(getNameStem(candidate.target)) && minimum < 0) return "value";
  const hasFewLevels = levelCount <= Math.min(MAX_CODE_LEVELS, sampleSize / 4, style.maxLevelCount / 4);
  const isCount = !style.isFractional && (isSymbol || (style.isCounts && minimum === 0 && isSparse));
  if (levelCount === 1 && isNumbered) return "marker";
  if (hasFewLevels && !isCount && (isInteger ? !(isSparse && isSymbol && minimum === 0) : !isSparse))
    return { ambiguity: `has only ${levelCount} distinct ${levelCount === 1 ? "value" : "values"}` };
  if (style.isFractional ? !isInteger || isNumbered : !isFractional || isSymbol) return "marker";
  return { ambiguity: `has ${isInteger ? "only whole numbers" : "fractions"}, unlike the other intensities` };
}

/** Returns the index at which the markers end in MCMICRO's or ark's layout, or infinity for any other layout. */
function findMarkerBlockEnd(columns: readonly Column[], candidates: readonly Candidate[]): number {
  const names = columns.map(({ name, sourceName = name }) => sourceName);
  const candidateColumns = new Set<Column>(candidates.map(({ column }) => column));
  const [, end = Number.POSITIVE_INFINITY] =
    [
      ["CellID", "X_centroid"],
      ["cell_size", "label"],
    ]
      .map((bounds) => bounds.map((name) => names.indexOf(name)))
      .find(
        ([start, end]) =>
          start >= 0 && end > start && columns.slice(start, end).some((column) => candidateColumns.has(column)),
      ) ?? [];
  return end;
}

/**
 * Returns the columns between `cell` and the geometry in a table that segflow measured. They are channels whatever
 * their values, so that a channel has the same role in every sample.
 */
function findMeasuredChannels(columns: readonly Column[]): Set<Column> {
  const names = columns.map(({ name, sourceName = name }) => sourceName);
  const [start, end] = [names.indexOf("cell"), names.indexOf("area")];
  const isOwnLayout = start >= 0 && end > start && names.slice(end, end + 6).join() === FEATURIZE_COLUMNS;
  return new Set(isOwnLayout ? columns.slice(start + 1, end) : []);
}

function listCandidates(columns: readonly NumberColumn[], channels: ReadonlySet<Column>, sample?: TextColumn) {
  // In a series of columns f1, f2 and so on, f1 is a feature and not an F1 level.
  const hasFeatureSeries = columns.some(({ name }) => /^f2$/i.test(name));
  const candidates = columns.flatMap((column): Candidate | [] => {
    const { name, values } = column;
    if (isMetadataColumnName(name) && !(hasFeatureSeries && /^f1$/i.test(name))) return [];
    if (channels.has(column)) return { target: name, column, profile: profileValues(values) };
    const parsedName = parseIntensityName(name);
    const { target } = parsedName;
    if (CONTROL_PATTERN.test(getNameStem(target)) || (!isPlain(parsedName) && isGeometryColumnName(target))) return [];
    const isProfiled = values.length >= MIN_PROFILED_ROWS;
    if (isProfiled && !isNumberedSymbol(target) && isRowCounter(values)) return [];
    if (isProfiled && sample && isConstantPerSample(values, sample)) return [];
    return { ...parsedName, column, profile: profileValues(values) };
  });
  // A 0/1 column with a marker's bare name, as HALO writes for a phenotype, must not replace that marker's intensity.
  const measuredTargets = new Set(candidates.flatMap(({ target, statistic }) => (statistic ? target : [])));
  return candidates.filter(
    ({ column, target, statistic, profile }) =>
      channels.has(column) || statistic || profile.oneCount === undefined || !measuredTargets.has(target),
  );
}

/** The best-ranked columns of one marker. Several columns are a tie. */
interface MarkerGroup {
  readonly best: readonly Candidate[];
  /** Whether the marker's columns follow an analysis tool's naming convention. */
  readonly isToolExport: boolean;
}

function groupByMarker(candidates: readonly Candidate[]): MarkerGroup[] {
  const groups = Map.groupBy(candidates, ({ target, channel }) =>
    JSON.stringify([removeTransformAffix(target), channel]),
  );
  return Array.from(groups.values(), (members) => {
    const bestRank = Math.min(...members.map(rankCandidate));
    return {
      best: members.filter((member) => rankCandidate(member) === bestRank),
      isToolExport: members.some(isFullyQualified) || (members.length > 1 && members.every((m) => m.statistic)),
    };
  });
}

/** Properties of a table's column names as a whole. */
interface NamingConvention {
  /** Whether the intensities are the columns that state a statistic, so that a plain name is an exception. */
  readonly statesStatistic: boolean;
  readonly isToolExport: boolean;
  /** Whether the chosen columns have bare names already, as they do once segflow has written a tool's export as CSV. */
  readonly isRenamed: boolean;
  /** Whether channels of several stacks occur, such as `FullStack_c1` and `FullStackFiltered_c1`. */
  readonly hasSeveralStacks: boolean;
}

const isQualifiedGroup = ({ best, isToolExport }: MarkerGroup) => isToolExport || best[0].statistic !== undefined;
const getStackName = ({ target }: IntensityName) => /^(.+)_c\d+$/.exec(target)?.[1];

function inferNamingConvention(groups: readonly MarkerGroup[]): NamingConvention {
  const isToolExport = groups.some((group) => group.isToolExport && group.best[0].target !== "");
  const qualifiedCount = groups.filter((group) => isQualifiedGroup(group) && group.best[0].target !== "").length;
  const plainCount = groups.filter(
    (group) =>
      !isQualifiedGroup(group) &&
      group.best[0].profile.oneCount === undefined &&
      (!isToolExport || hasSymbolName(group.best[0])),
  ).length;
  const stackNames = new Set(groups.flatMap(({ best }) => (isFullyQualified(best[0]) && getStackName(best[0])) || []));
  return {
    statesStatistic: qualifiedCount > 0 && qualifiedCount >= plainCount,
    isToolExport,
    isRenamed: groups.some((group) => group.isToolExport && isPlain(group.best[0])),
    hasSeveralStacks: stackNames.size > 1,
  };
}

/** Classifies a group by its names. Returns undefined if only its values can decide. */
function classifyByNames(
  group: MarkerGroup,
  convention: NamingConvention,
  isAfterMarkerBlock: boolean,
  groupCount: number,
): Verdict | undefined {
  const [candidate] = group.best;
  const { target, statistic, profile } = candidate;
  const isRenamedMarker = convention.isRenamed && hasSymbolName(candidate) && !profile.oneCount;
  const isException = convention.statesStatistic && !isQualifiedGroup(group) && !isRenamedMarker;
  if (isAfterMarkerBlock || isException) {
    const mayBeMarker =
      hasSymbolName(candidate) || (!isAfterMarkerBlock && (!convention.isToolExport || convention.isRenamed));
    if (!mayBeMarker || profile.oneCount !== undefined) return "value";
    return {
      ambiguity: isException ? "is not named like the other intensities" : "is not among the other intensities",
    };
  }
  if (group.best.length > 1)
    return { ambiguity: `is one of several equally suitable measurements of ${removeTransformAffix(target)}` };
  if (statistic === "spread") return { ambiguity: "is not a mean, median or sum" };
  if (!statistic) return undefined;
  if (convention.hasSeveralStacks && getStackName(candidate))
    return { ambiguity: "is from one of several image stacks" };
  const isExpected = convention.statesStatistic ? target !== "" : hasSymbolName(candidate);
  return isExpected || groupCount === 1 ? "marker" : { ambiguity: "is not named like the other intensities" };
}

/** Returns the bare marker name of each candidate that has a usable one. Repeated names get `_1`, `_2`. */
function assignBareNames(markers: readonly Candidate[]): Map<Column, string> {
  const named = markers.filter(
    ({ target }) => /\p{L}/u.test(target) && !isMetadataColumnName(target) && !isGeometryColumnName(target),
  );
  const names = deduplicateChannelNames(named.map(({ target }) => target));
  return new Map(named.map(({ column }, index) => [column, names[index]]));
}

/**
 * Assigns the role `marker` to one intensity column for each marker, and records an `ambiguity` on each column that
 * may or may not be one.
 *
 * @param columns All columns, in file order, with the key and geometry roles assigned.
 * @param isUndecided Returns whether the file leaves the role of a column to be inferred.
 * @returns `columns`, with each marker named without its compartment and statistic.
 */
export function selectMarkers(columns: readonly Column[], isUndecided: (column: Column) => boolean): Column[] {
  const sample = columns.find((column): column is TextColumn => column.name === "sample" && "codes" in column);
  const channels = findMeasuredChannels(columns);
  const numericColumns = columns.filter(
    (column): column is NumberColumn =>
      "values" in column &&
      column.role === "value" &&
      isUndecided(column) &&
      (column.values.length === 0 || !column.values.every(Number.isNaN)),
  );
  const candidates = listCandidates(numericColumns, channels, sample);
  const groups = groupByMarker(candidates);
  const convention = inferNamingConvention(groups);
  const style = inferValueStyle(groups.map(({ best }) => best[0].profile));
  const markerBlockEnd =
    channels.size > 0
      ? columns.findLastIndex((column) => channels.has(column)) + 1
      : findMarkerBlockEnd(columns, candidates);
  const trailingColumns = new Set(columns.slice(markerBlockEnd));

  const verdicts = new Map<Column, Verdict>();
  for (const group of groups) {
    const [first] = group.best;
    const verdict = channels.has(first.column)
      ? "marker"
      : (classifyByNames(group, convention, trailingColumns.has(first.column), groups.length) ??
        classifyByValues(first, style));
    for (const { column } of group.best) verdicts.set(column, verdict);
  }

  const markers = candidates.filter(({ column }) => verdicts.get(column) === "marker");
  // A table of results, such as one of `cluster` and `mean_CD3`, keeps its names.
  const isCellTable = convention.isToolExport || columns.some(({ name }) => name === "cell" || name === "centroid_x");
  const isSystematic = (convention.statesStatistic || !markers.some(isPlain)) && markers.some(hasSymbolName);
  const bareNames = assignBareNames(isCellTable && (isSystematic || convention.isToolExport) ? markers : []);
  const markerNames = new Set(bareNames.values());
  const usedNames = new Set([...markerNames, ...columns.map(({ name }) => name)]);
  return columns.map((column) => {
    const verdict = verdicts.get(column) ?? "value";
    let name = bareNames.get(column) ?? column.name;
    if (!bareNames.has(column) && markerNames.has(name)) while (usedNames.has(name)) name += "_value";
    const renamedColumn = renameColumn(column, name);
    if (verdict === "value") return renamedColumn;
    return verdict === "marker" ? { ...renamedColumn, role: "marker" } : { ...renamedColumn, ...verdict };
  });
}
