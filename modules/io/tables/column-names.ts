/** Lowercases `name` and removes spaces and punctuation, so that `Cell ID` and `cell_id` compare equal. */
export const normalizeColumnName = (name: string): string => name.toLowerCase().replace(/[\s_.-]/g, "");

/** The normalized names that other tools use for each key column, in order of precedence. */
export const KEY_ALIASES = {
  sample: ["sample", "imageid", "sampleid", "image", "fov", "imagenumber"],
  cell: ["cell", "cellid", "object", "objectid", "objectnumber", "celllabel", "id"],
} as const;

/** Names that identify the image in a table of cells, but are ordinary columns in a table of results. */
export const IMAGE_NAME_ALIASES = ["samplename", "imagelocation", "imagename", "imagefilename", "filename"];

/** Maximum length of a name that is parsed. It bounds the backtracking of the patterns. */
export const MAX_PARSED_NAME_LENGTH = 256;

export const compileAlternatives = (...patterns: string[]) => new RegExp(`^(?:${patterns.join("|")})$`);

/** Matches a trailing unit of length or area. The prefix of µm may be missing or misencoded, as R often leaves it. */
const UNIT_PATTERN =
  /[^\p{L}\d]+(?:in\W|square[\s_.])?(?:(?<micron>Â?[μu]m|microns?|micromet(?:er|re)s?)|(?<mm>mm)|px|pixels?|(?<meter>m))(?:[\s_.^Â]*2)?[^\p{L}\d]*$/iu;
const WORD_BOUNDARY_PATTERN = /[^\p{L}\d]+|(?<=\p{Ll})(?=\p{Lu})|(?<=[\p{Lu}\d])(?=\p{Lu}\p{Ll}{2})/u;

export interface TokenizedName {
  /** The lowercase words of the name, without its unit. */
  readonly words: readonly string[];
  /** The concatenation of `words`, which does not depend on separators or letter case. */
  readonly stem: string;
  readonly unit?: "µm" | "mm" | "px";
}

/**
 * Splits `name` at punctuation and camel case. A name that is written twice, as in CODEX's `x:x`, is reduced to one.
 */
export function tokenizeColumnName(name: string): TokenizedName {
  const text = name.slice(0, MAX_PARSED_NAME_LENGTH).normalize("NFKC");
  const match = UNIT_PATTERN.exec(text);
  const { micron, mm, meter } = match?.groups ?? {};
  // A bare "m" is a unit only in a spatial measurement, because it also ends names such as "Granzyme M".
  const hasUnit = match !== null && (!meter || /centroid|area|length/i.test(text));
  const allWords = (hasUnit ? text.slice(0, match.index) : text)
    .split(WORD_BOUNDARY_PATTERN)
    .flatMap((word) => (word ? word.toLowerCase() : []));
  const firstHalf = allWords.slice(0, allWords.length / 2);
  const words = [...firstHalf, ...firstHalf].join() === allWords.join() ? firstHalf : allWords;
  return { words, stem: words.join(""), unit: hasUnit ? (micron || meter ? "µm" : mm ? "mm" : "px") : undefined };
}

export const getNameStem = (name: string): string => tokenizeColumnName(name).stem;

const POSITION_AFFIX =
  "entire|whole|cells?|nuc(?:leus|lei|lear)?|areashape|location|loc|centroid|cent(?:er|re)|position|pos|" +
  "coord(?:inate)?s?|spatial|global|local|within|tile";
const COORDINATE_PATTERN = new RegExp(`^(?:${POSITION_AFFIX})*([xyz]|row|col|column)(?:${POSITION_AFFIX})*$`);

/**
 * Returns the axis of a coordinate such as `Centroid X µm` or `center_rowcoord`. A bare `x` or `y` does not qualify.
 */
export function findCoordinateAxis(name: string): "x" | "y" | "z" | undefined {
  const { stem, unit } = tokenizeColumnName(name);
  const axis = COORDINATE_PATTERN.exec(stem)?.[1];
  if (axis === "x" || axis === "y" || axis === "z")
    return stem !== axis || unit || normalizeColumnName(name).length > 1 ? axis : undefined;
  return axis && /cent|coord/.test(stem) ? (axis === "row" ? "y" : "x") : undefined;
}

const GEOMETRY_STEM_PATTERN = compileAlternatives(
  "(cell|nuc|nucleus|mem|membrane|cyt|cytoplasm|bbox|convex|filled)(area|size)|area(bbox|convex|filled)",
  "(major|minor)axis(length)?|axis(major|minor)length|perimetercrofton|equivalentdiameter(area)?|feretdiametermax",
  "eulernumber|(nuc)?aspectratio|[xyz](min|max)|(min|max)[xyz]|formfactor",
  "majorminoraxisratio|perimsquareoverarea|majoraxisequivdiamratio|convexhullresid|centroiddif|numconcavities|ncratio",
  "(bbox|inertiatensor(eigvals)?|(weighted)?(local)?centroid(weighted)?(local)?)\\d+",
  "(weighted)?moments(weighted)?(central|normalized|hu)?\\d+",
);
const GEOMETRY_WORD_PATTERN = compileAlternatives(
  "area|areashape|volume|perimeter|contour|centroid|location|bbox|bounding|axis|caliper|feret|diameter|radius",
  "eccentricity|circularity|roundness|sphericity|solidity|convexity|compactness|elongation|orientation",
);
const GEOMETRY_LAST_WORD_PATTERN = compileAlternatives("length|width|height|size|extent|angle|position");

/** Returns whether `name` identifies a position, size or shape. */
export function isGeometryColumnName(name: string): boolean {
  const { words, stem, unit } = tokenizeColumnName(name);
  return (
    unit !== undefined ||
    findCoordinateAxis(name) !== undefined ||
    GEOMETRY_STEM_PATTERN.test(stem) ||
    GEOMETRY_LAST_WORD_PATTERN.test(words.at(-1) ?? "") ||
    words.some((word) => GEOMETRY_WORD_PATTERN.test(word))
  );
}

const RESERVED_NAME_PATTERN = compileAlternatives(
  ...KEY_ALIASES.sample,
  ...KEY_ALIASES.cell,
  // These columns are row indexes that pandas or R writes.
  "|index|level\\d|indexlevel\\d|unnamed:\\d+",
  // These columns are metadata that users add to cells.
  "(patient|donor|subject|group|condition|batch|slide|roi|region|tile|cluster)(id)?|pos|phenotype|celltype",
  // These columns are cluster labels, with any parameter suffix.
  "(leiden|louvain|kmeans|phenograph|flowsom).*",
  // These columns are segflow's own axes and results.
  "label|f1|replicate|side|transform|k|clusters|seed|seedset|f1matched|f1paper|arearatio|iou|jaccard|ari",
  "(balanced)?accuracy|(mean|median|meanabsolute)residual|correlationerror|(doublet)?probability",
  "cells|reference|kept|nuclearoutliers|toosmall|toolarge|count|share|recall|threshold|distance",
);

/** Returns whether `name` is that of a key, a row index, a common annotation, or one of segflow's axes or results. */
export const isReservedColumnName = (name: string): boolean => RESERVED_NAME_PATTERN.test(normalizeColumnName(name));

/** Matches the words that occur in no marker's name, with an optional plural or number. */
const METADATA_WORD_PATTERN = new RegExp(
  `^(?:${[
    "patient|donor|subject|slide|batch|tile|fov|tma|acquisition|replicate|cohort|treatment|condition|metadata",
    "age|sex|gender|bmi|stage|grade|survival|dose|timepoint|index|parent|children|spot|qc|quality",
    "cluster|metacluster|leiden|louvain|kmeans|phenograph|flowsom|phenotype|niche|neighbou?r(?:hood)?|delaunay",
    "classification|classify|classifier|positivity|prediction|predicted|probability|prob|confidence|score",
    "umap|tsne|sne|phate|distance|dist|density|ratio|fraction|percent|percentage|pct|completeness|homogeneity",
    "texture|haralick|granularity|radial|radialdistribution|correlation|entropy|gini|smoothed|subcellular",
    "transcript|probe|codeword|kept|stability|missegmented|threshold|binary|pseudotime",
  ].join("|")})s?\\d*$`,
);
/** Matches the words that denote metadata only at the end of a name, unlike those in `HLA Class 1` or `ID2`. */
const METADATA_LAST_WORD_PATTERN = compileAlternatives(
  "(id|number|num|nr|label|class|type|category|group|region|roi|core|well|plate|site|section|field|row|column)s?",
  "pos|positive|neg|call|gate|gated|flag|status|state|time|day|week|month|year|cycle|run|event",
);
const METADATA_STEM_PATTERN = compileAlternatives(
  "(total|n|cells?|nucle(us|i)|gene)(cells|counts?|features?|genes).*|numberobjectnumber|border|dice|trained|sizefactors?",
  "(cell|cluster|event|image|lab|annotation|instance|mask|nucleus|row)(id|num|number)",
);

/** Returns whether `name` identifies an id, an annotation or a derived result, as opposed to a measurement. */
export function isMetadataColumnName(name: string): boolean {
  const { words, stem } = tokenizeColumnName(name);
  return (
    isReservedColumnName(name) ||
    RESERVED_NAME_PATTERN.test(stem || name) ||
    METADATA_STEM_PATTERN.test(stem) ||
    METADATA_LAST_WORD_PATTERN.test(words.at(-1) ?? "") ||
    (words.length > 1 && ["is", "has", "num"].includes(words[0])) ||
    words.some((word) => METADATA_WORD_PATTERN.test(word))
  );
}
