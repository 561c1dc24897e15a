import { MAX_PARSED_NAME_LENGTH } from "./column-names.ts";

/** The parts of an intensity column's name, such as `Cell: CD3: Mean`. A plain name has only a target. */
export interface IntensityName {
  /** The marker, as the name spells it. It is empty in a name such as `mean_intensity`. */
  readonly target: string;
  readonly compartment?: "cell" | "subcellular";
  /** `level` is an intensity whose statistic is not stated, and `spread` is an extreme or a dispersion. */
  readonly statistic?: "mean" | "level" | "median" | "sum" | "spread";
  /** The cycle and channel of a CODEX column, which distinguish stains that are repeated in several cycles. */
  readonly channel?: string;
}

/** A separator between the parts of a name. R replaces each space and punctuation character with a period. */
const SEPARATOR = "[\\s_.:]+";
const OPTIONAL_SEPARATOR = "[\\s_.:]*";

type Affix<Value> = readonly [value: Value, pattern: RegExp];

/** Returns the patterns that match `source` at the end and at the start of a name. Group 1 is the rest of the name. */
function compileAffixes<const Value>(value: Value, source: string, suffixOnlySource = source): Affix<Value>[] {
  return [
    [value, new RegExp(`^(?:(.*?)${SEPARATOR})??(?:${source}|${suffixOnlySource})\\.?$`, "i")],
    [value, new RegExp(`^(?:${source})(?:${SEPARATOR}|-(?=\\d+$))(.+)$`, "i")],
  ];
}

const qualifyStatistic = (words: string) =>
  `(?:(?:intensity|od)${OPTIONAL_SEPARATOR})?(?:${words})(?:${OPTIONAL_SEPARATOR}intensity)?`;

const STATISTIC_AFFIXES = [
  ...compileAffixes("mean", qualifyStatistic("mean|average|avg|mfi")),
  ...compileAffixes("median", qualifyStatistic("median")),
  // "Total" is a statistic only as a suffix, because it starts names such as "Total ERK".
  ...compileAffixes("sum", qualifyStatistic("sum|integrated"), qualifyStatistic("total")),
  ...compileAffixes(
    "spread",
    qualifyStatistic(`min(?:imum)?|max(?:imum)?|std?${OPTIONAL_SEPARATOR}dev|std|sd|variance`),
    qualifyStatistic("range|var|mad|iqr|skew(?:ness)?|kurtosis"),
  ),
  ...compileAffixes("level", "intensity", `od|(?:biomarker${SEPARATOR})?exp(?:r|ression)?`),
];

const MASK_SUFFIX = "(?:ring)?(?:mask)?";
const COMPARTMENT_AFFIXES = [
  ...compileAffixes("cell", `(?:(?:entire|whole)${OPTIONAL_SEPARATOR})?cells?${MASK_SUFFIX}`),
  ...compileAffixes("subcellular", `(?:nuc(?:leus|lei|lear)?|cyto?|cytoplasm(?:ic)?|mem(?:brane)?)${MASK_SUFFIX}`),
];

/** Matches inForm's unit, such as `(Normalized Counts, Total Weighting)`. */
const INFORM_UNIT_PATTERN =
  /[\s_.(]+(?:(?:normalized|raw|scaled)[\s_.])?(?:counts|od|optical)[\s_.,].*weighting[_.)]*$/i;
/** Matches the resolution in QuPath's intensity features, such as `ROI: 0.50 µm per pixel: `. */
const QUPATH_RESOLUTION_PATTERN = /^(?:ROI[\s_.:]+)?(.*?)[\d._]+\s?\S{1,3}[\s_.]per[\s_.]pixel[\s_.:]+/i;
const FLUOROPHORE_PATTERN = /(?<=[^\s_.(])[\s_.(]+opal[\s_.]?(?:polaris[\s_.])?\d{3}\)?$/i;
const CELLPROFILER_PATTERN = /^(?:(.+)_)?Intensity_([a-z]+Intensity(?:Edge)?|MassDisplacement)_(.+)$/i;
const CELLPROFILER_STATISTICS = new Map<string, IntensityName["statistic"]>([
  ["meanintensity", "mean"],
  ["medianintensity", "median"],
  ["integratedintensity", "sum"],
]);
const CODEX_CHANNEL = "(?<channel>cyc_?\\d+_ch_?\\d+)";
const CODEX_PATTERNS = [
  new RegExp(`^${CODEX_CHANNEL}(?:${SEPARATOR}(?<target>.+))?$`, "i"),
  new RegExp(`^(?<target>.+?)(?:(?: - |\\.{3}).+)?${SEPARATOR}${CODEX_CHANNEL}$`, "i"),
];

/** Removes the first of `affixes` that `name` has, and returns its value and the rest of the name. */
function removeAffix<Value>(name: string, affixes: readonly Affix<Value>[], allowsEmptyRest: boolean) {
  for (const [value, pattern] of affixes) {
    const match = pattern.exec(name);
    if (match && (match[1] || allowsEmptyRest)) return { value, rest: match[1] ?? "" };
  }
  return { value: undefined, rest: name };
}

function parseCellProfilerName(name: string): IntensityName | undefined {
  const [, object, feature, target] = CELLPROFILER_PATTERN.exec(name) ?? [];
  if (!target) return undefined;
  // A prefix such as "Mean_Speckles" denotes an aggregate over child objects.
  const isAggregate = /^(image$|mean_|median_|stdev_)/i.test(object ?? "");
  return {
    target,
    compartment: !object || /cell/i.test(object) ? "cell" : "subcellular",
    statistic: (!isAggregate && CELLPROFILER_STATISTICS.get(feature.toLowerCase())) || "spread",
  };
}

/** Splits a column name into target, compartment and statistic, in whichever order the name has them. */
export function parseIntensityName(name: string): IntensityName {
  // MAX is a gene, and an all-uppercase word is not a statistic in any tool's export.
  if (name.length > MAX_PARSED_NAME_LENGTH || /^[A-Z]+$/.test(name)) return { target: name };
  const cellProfilerName = parseCellProfilerName(name);
  if (cellProfilerName) return cellProfilerName;
  const codex = CODEX_PATTERNS.map((pattern) => pattern.exec(name)?.groups).find(Boolean);
  if (codex) return { target: codex.target ?? name, compartment: "cell", statistic: "level", channel: codex.channel };

  const text = name.replace(INFORM_UNIT_PATTERN, "").replace(QUPATH_RESOLUTION_PATTERN, "$1");
  const outerStatistic = removeAffix(text, STATISTIC_AFFIXES, true);
  const compartment = removeAffix<IntensityName["compartment"]>(outerStatistic.rest, COMPARTMENT_AFFIXES, false);
  const innerStatistic = removeAffix(compartment.rest, outerStatistic.value ? [] : STATISTIC_AFFIXES, true);
  const statistic = outerStatistic.value ?? innerStatistic.value;
  const target = statistic ? innerStatistic.rest.replace(FLUOROPHORE_PATTERN, "") : innerStatistic.rest;
  return { target, compartment: compartment.value, statistic };
}

/** Returns whether `name` is spelled like a protein or gene symbol, such as `CD3`, `Ki67` or `aSMA`. */
export const isSymbolName = (name: string): boolean => /\p{L}[\s.-]?\d|\p{Lu}{2}/u.test(name);

/** Returns whether `name` has a number after a stem of several letters, as `CD3` has and `X1` or `UID` has not. */
export const isNumberedSymbol = (name: string): boolean => /\p{L}{2}[\s.-]?\d/u.test(name);

const TRANSFORM_AFFIXES = compileAffixes(
  true,
  "raw|z_?scored?|scaled|norm|normali[sz]ed|log(?:1p|2|10)?|a(?:rc)?sinh|corrected|compensated|bgsub",
);

/** Removes a word that names a transform from `target`, so that `CD3_norm` and `log_CD3` both give `CD3`. */
export const removeTransformAffix = (target: string): string => removeAffix(target, TRANSFORM_AFFIXES, false).rest;
