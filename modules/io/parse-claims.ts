import { suggest } from "../../engine/module/index.ts";
import {
  type Claim,
  type ClaimMeasure,
  type Claims,
  DEFAULT_NEIGHBORHOOD_SETTINGS,
  type Length,
  type NeighborhoodSettings,
  parseLength,
  type TypeUnion,
} from "../data/claims.ts";
import { isYamlMap, type LineNumberLookup, YamlEntryError } from "./yaml-file.ts";

const MAX_CLAIMS = 100;
const MAX_NEIGHBORHOOD_SETTING = 50;
const SUBJECTS = ["share", "density", "marker", "contact", "avoid", "distance", "neighborhood", "column"] as const;
const COMPARISONS = ["higher_in", "lower_in", "above", "below", "closer_than", "farther_than", "survival"] as const;
const CLAIM_KEYS = [...SUBJECTS, ...COMPARISONS, "of", "to", "than", "patient", "in", "time", "event", "adjust_for"];
const TOP_LEVEL_KEYS = ["claims", "types", "radius", "neighborhoods"];
const EXAMPLE = '"More T cells in responders: { share: T cell, higher_in: responder }"';
const FORMAT_HINT = `"claims" must map each conclusion to what it states, as in ${EXAMPLE}.`;
const UNION_HINT =
  '"types" must map each name to a list of types, as in "Lymphocyte: [T cell, B cell]" or "Stroma: { except: [Tumor] }".';

const listEntries = (map: object): [unknown, unknown][] => (map instanceof Map ? [...map] : Object.entries(map));
const isText = (value: unknown) => typeof value === "number" || (typeof value === "string" && value.trim() !== "");

/**
 * Trims `value` and replaces no-break spaces with ordinary spaces. Pasted text may contain no-break spaces, which look
 * like ordinary spaces in error messages.
 */
const normalizeName = (value: unknown) => String(value).replaceAll("\u00a0", " ").trim();

/** Converts a key to its American spelling. */
const normalizeKey = (key: unknown) => String(key).replace("neighbour", "neighbor").replace("further", "farther");

/** The fields of one YAML map. It tracks which keys were read, so that a key that has no effect can be rejected. */
class MapFields {
  /** The entries by normalized key, each with the key as the file spells it. */
  private readonly entries = new Map<string, { sourceKey: string; value: unknown }>();
  private readonly unusedKeys = new Set<string>();
  private readonly path: readonly string[];
  /** The subject of each error message. */
  private readonly title: string;

  constructor(path: readonly string[], title: string, body: unknown, keys: readonly string[], example: string) {
    this.path = path;
    this.title = title;
    if (!isYamlMap(body)) throw this.createError(`must be a map, as in ${example}.`);
    for (const [sourceKey, value] of listEntries(body)) {
      const key = normalizeKey(sourceKey);
      if (this.has(key)) throw this.createError(`has "${key}" in two spellings. Remove one.`, key);
      this.entries.set(key, { sourceKey: String(sourceKey), value });
      this.unusedKeys.add(key);
      if (keys.includes(key)) continue;
      const hint = path.length > 0 ? suggest(key, keys) : `Its keys are ${keys.join(", ")}. ${FORMAT_HINT}`;
      throw this.createError(`has no key "${sourceKey}". ${hint}`, key);
    }
  }

  getPath(...keys: string[]): string[] {
    return [...this.path, ...keys.map((key) => this.entries.get(key)?.sourceKey ?? key)];
  }

  createError(message: string, ...key: string[]): YamlEntryError {
    return new YamlEntryError(this.getPath(...key), `${this.title} ${message}`);
  }

  has(key: string): boolean {
    return this.entries.has(key);
  }

  requireOneKey<Key extends string>(keys: readonly Key[]): Key {
    const presentKeys = keys.filter((key) => this.has(key));
    if (presentKeys.length === 1) return presentKeys[0];
    throw this.createError(`needs exactly one of: ${keys.join(", ")}.`, ...presentKeys.slice(1, 2));
  }

  takeValue(key: string): unknown {
    this.unusedKeys.delete(key);
    return this.entries.get(key)?.value;
  }

  takeText(key: string): string {
    const value = this.takeValue(key);
    if (!isText(value)) throw this.createError(`needs one name or number under "${key}".`, key);
    return normalizeName(value);
  }

  takeOptionalText(key: string): string | undefined {
    return this.has(key) ? this.takeText(key) : undefined;
  }

  /** Returns a list of at least `minCount` names. A single name counts as a list. */
  takeNames(key: string, minCount = 1): string[] {
    const names = [this.takeValue(key)].flat();
    if (names.length >= minCount && names.every(isText)) return names.map(normalizeName);
    throw this.createError(`needs a name or a list of names under "${key}", as in [a, b].`, key);
  }

  takeLength(key: string): Length {
    const length = parseLength(this.takeText(key));
    if (length) return length;
    throw this.createError(`needs a positive length, as in "${key}: 40 px" or "${key}: 20 um".`, key);
  }

  assertAllUsed(): void {
    const [key] = this.unusedKeys;
    if (key) throw this.createError(`has "${key}", which means nothing beside its other keys. Remove it.`, key);
  }
}

/**
 * Validates and parses claims from nested objects or Maps, in which numbers may be strings. An empty input has no
 * claims.
 */
export function parseClaims(file: unknown, findLine?: LineNumberLookup): Claims {
  if (!file) return { claims: [] };
  if (!isYamlMap(file)) throw new YamlEntryError([], FORMAT_HINT);
  const topFields = new MapFields([], "A claims file", file, TOP_LEVEL_KEYS, EXAMPLE);
  const entries = takeNamedEntries(topFields, "claims", FORMAT_HINT);
  return {
    claims: entries.map(([name, body]) => {
      const fields = new MapFields(["claims", name], `Claim "${name}"`, body, CLAIM_KEYS, EXAMPLE);
      const claim = parseClaim(name, fields);
      fields.assertAllUsed();
      return { ...claim, line: findLine?.(["claims", name]) };
    }),
    ...(topFields.has("types") && { unions: takeNamedEntries(topFields, "types", UNION_HINT).map(parseUnion) }),
    ...(topFields.has("radius") && { radius: topFields.takeLength("radius") }),
    ...(topFields.has("neighborhoods") && { neighborhoods: parseNeighborhoodSettings(topFields) }),
  };
}

function takeNamedEntries(fields: MapFields, key: "claims" | "types", formatHint: string): [string, unknown][] {
  const map = fields.takeValue(key) || {};
  if (!isYamlMap(map) || !listEntries(map).every(([name]) => isText(name))) throw new YamlEntryError([key], formatHint);
  const entries = listEntries(map);
  if (entries.length > MAX_CLAIMS) throw new YamlEntryError([key], `There may be at most ${MAX_CLAIMS} ${key}.`);
  return entries.map(([name, body]) => [String(name), body]);
}

function parseUnion([name, body]: [string, unknown]): TypeUnion {
  if (Array.isArray(body) && body.length > 0 && body.every(isText))
    return { name: normalizeName(name), types: body.map(normalizeName), isComplement: false };
  if (!isYamlMap(body)) throw new YamlEntryError(["types", name], UNION_HINT);
  const fields = new MapFields(["types", name], `Type "${name}"`, body, ["except"], "{ except: [Tumor] }");
  return { name: normalizeName(name), types: fields.takeNames("except"), isComplement: true };
}

function parseNeighborhoodSettings(topFields: MapFields): NeighborhoodSettings {
  const fields = new MapFields(
    topFields.getPath("neighborhoods"),
    '"neighborhoods"',
    topFields.takeValue("neighborhoods"),
    Object.keys(DEFAULT_NEIGHBORHOOD_SETTINGS),
    "{ count: 8, neighbors: 10 }",
  );
  const takeSetting = (key: keyof NeighborhoodSettings) => {
    const value = Number(fields.takeOptionalText(key) ?? DEFAULT_NEIGHBORHOOD_SETTINGS[key]);
    if (Number.isInteger(value) && value >= 2 && value <= MAX_NEIGHBORHOOD_SETTING) return value;
    throw fields.createError(`needs an integer from 2 to ${MAX_NEIGHBORHOOD_SETTING} under "${key}".`, key);
  };
  return { count: takeSetting("count"), neighbors: takeSetting("neighbors") };
}

const takeCovariates = (fields: MapFields) =>
  fields.has("adjust_for") ? fields.takeNames("adjust_for", 0) : undefined;

function parseClaim(name: string, fields: MapFields): Claim {
  if (fields.has("survival")) return parseSurvivalClaim(name, fields);
  const subject = fields.requireOneKey(SUBJECTS);
  const takeGroupFilter = () => fields.takeOptionalText("in");
  const sign = subject === "avoid" ? -1 : 1;
  if ((subject === "contact" || subject === "avoid") && !COMPARISONS.some((key) => fields.has(key)))
    return {
      kind: "contact",
      name,
      direction: sign,
      types: parseTypePair(fields, subject),
      inGroup: takeGroupFilter(),
    };
  const comparison = fields.requireOneKey(COMPARISONS);
  const direction = ["higher_in", "above", "farther_than"].includes(comparison) === sign > 0 ? 1 : -1;
  if (comparison === "higher_in" || comparison === "lower_in") {
    const [target, than] = [fields.takeText(comparison), fields.takeOptionalText("than")];
    if (target === than) throw fields.createError(`compares "${target}" with itself.`, "than");
    if (subject === "marker" && !fields.has("of")) {
      const marker = fields.takeText("marker");
      return { kind: "marker", name, direction, marker, type: target, than, inGroup: takeGroupFilter() };
    }
    const measure = parseMeasure(fields, subject);
    return { kind: "groups", name, direction, measure, group: target, than, covariates: takeCovariates(fields) };
  }
  const measure = parseMeasure(fields, subject);
  const isCutoff = comparison === "above" || comparison === "below";
  if (measure.kind === "distance" && !isCutoff) {
    const than = fields.takeText(comparison);
    if (than === measure.type) throw fields.createError(`compares "${than}" with itself.`, comparison);
    return { ...measure, name, direction, than, inGroup: takeGroupFilter() };
  }
  if (!isCutoff || measure.kind === "contact" || measure.kind === "column")
    throw fields.createError(`cannot combine "${subject}" with "${comparison}".`, comparison);
  const { value: cutoff, unit: lengthUnit }: Length =
    measure.kind === "distance"
      ? fields.takeLength(comparison)
      : { value: parseCutoff(fields, comparison, measure.kind === "share" || measure.kind === "neighborhood") };
  const patient = fields.takeText("patient");
  return { kind: "cutoff", name, direction, measure, patient, cutoff, lengthUnit, inGroup: takeGroupFilter() };
}

/** Parses a survival claim. Its direction is that of the hazard, which is lower if survival is longer. */
function parseSurvivalClaim(name: string, fields: MapFields): Claim {
  const outcome = fields.takeText("survival");
  if (outcome !== "longer" && outcome !== "shorter")
    throw fields.createError('needs "survival: longer" or "survival: shorter".', "survival");
  const subject = SUBJECTS.some((key) => fields.has(key)) ? fields.requireOneKey(SUBJECTS) : undefined;
  if (!subject && !fields.has("in"))
    throw fields.createError('needs a group, as in "in: responder", or a measure, as in "share: T cell".', "survival");
  const [inGroup, than] = [fields.takeOptionalText("in"), subject ? undefined : fields.takeOptionalText("than")];
  if (than !== undefined && than === inGroup) throw fields.createError(`compares "${than}" with itself.`, "than");
  return {
    kind: "survival",
    name,
    direction: (outcome === "longer") === (subject === "avoid") ? 1 : -1,
    measure: subject && parseMeasure(fields, subject),
    inGroup,
    than,
    timeColumn: fields.takeOptionalText("time"),
    eventColumn: fields.takeOptionalText("event"),
    covariates: takeCovariates(fields),
  };
}

function parseTypePair(fields: MapFields, key: string): [string, string] {
  const types = fields.takeValue(key);
  if (Array.isArray(types) && types.length === 2 && types.every(isText))
    return [normalizeName(types[0]), normalizeName(types[1])];
  throw fields.createError(`needs two types, as in "${key}: [T cell, B cell]".`, key);
}

function parseMeasure(fields: MapFields, kind: (typeof SUBJECTS)[number]): ClaimMeasure {
  switch (kind) {
    case "share":
      return { kind, type: fields.takeText(kind), of: fields.takeOptionalText("of") };
    case "density":
      return { kind, type: fields.takeText(kind) };
    case "marker":
      return { kind, marker: fields.takeText(kind), of: fields.takeText("of") };
    case "distance":
      return { kind, type: fields.takeText(kind), to: fields.takeText("to") };
    case "neighborhood":
      return { kind, types: fields.takeNames(kind) };
    case "column":
      return { kind, column: fields.takeText(kind) };
    default:
      return { kind: "contact", types: parseTypePair(fields, kind) };
  }
}

/** Parses a cutoff. A share requires a percent sign, because 0.5 could mean either 50% or 0.5%. */
function parseCutoff(fields: MapFields, key: string, isShare: boolean): number {
  const match = /^(\d*\.?\d+(?:e[+-]?\d+)?) ?(%?)$/i.exec(fields.takeText(key));
  const cutoff = match && (match[2] === "%") === isShare ? Number(match[1]) : Number.NaN;
  if (cutoff <= (isShare ? 100 : Number.MAX_VALUE)) return cutoff;
  const expectedForm = isShare
    ? `a percentage with its sign, as in "${key}: 5%"`
    : `a plain number, as in "${key}: 250"`;
  throw fields.createError(`needs ${expectedForm}.`, key);
}
