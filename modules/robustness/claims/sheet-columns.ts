import { InputError, suggest } from "../../../engine/module/index.ts";
import type { SurvivalClaim } from "../../data/claims.ts";
import { mean } from "../../numerics/statistics.ts";
import type { Vector } from "./linear-model.ts";
import { foldName, MISSING_VALUE_PATTERN, type StudyDesign, type StudySample } from "./study-design.ts";

type UnitSamples = readonly StudySample[];

// These patterns match a header in the form that `formatHeaderWords` returns.
const BATCH_PATTERN = /\bbatch( (id|no|number))?$/;
/** Matches a column whose numbers are identifiers. */
const IDENTIFIER_PATTERN = /\b(batch|slide|run|plate|site|center|centre|tma|id)( (no|number))?$/;
const TIME_PATTERN = /^((os|overall survival|survival|follow ?up)( time)?|time)( (days|weeks|months|years))?$/;
const EVENT_PATTERN = /^(event|died|dead|death|deceased|(os|survival|vital) (event|status))$/;
/** Matches a column in which a true value may mean that there was no event. */
const NO_EVENT_PATTERN = /censor|\b(cens|cnsr)\b|alive|living|surviv(ed|es|ing|or)|^survival$|free$/;
const BOOLEAN_PATTERN = /^([01yn]|true|false)/i;
const EVENT_VALUE_PATTERNS = [
  /^(0(\.0+)?|false|no?|alive|living|censored|0:\w+)$/i,
  /^(1(\.0+)?|true|y(es)?|dead|died|deceased|event|1:\w+)$/i,
];
const NUMBER_PATTERN = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,2})?$/i;
/** Maximum number of distinct numbers in a column of categories, such as the stages 1, 2, 3a and 3b. */
const MAX_NUMERIC_CATEGORIES = 5;

const formatHeaderWords = (header: string) =>
  header
    .replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2")
    .toLowerCase()
    .replace(/[^\p{L}\d]+/gu, " ")
    .trim();

const listColumns = (design: StudyDesign) => [...(design.samples[0]?.fields.keys() ?? [])];
const findColumns = (design: StudyDesign, pattern: RegExp) =>
  listColumns(design).filter((column) => pattern.test(formatHeaderWords(column)));

/** Returns each sample's field in `column`, or an empty string if it is missing. "None" is a category. */
function readFields(design: StudyDesign, column: string): string[] {
  const columns = listColumns(design);
  if (!columns.includes(column))
    throw new InputError(`The sample sheet has no column "${column}". ${suggest(column, columns)}`);
  return design.samples.map(({ fields }) => {
    const field = fields.get(column) as string;
    return MISSING_VALUE_PATTERN.test(field) && !/^none$/i.test(field) ? "" : field;
  });
}

function createFieldError(design: StudyDesign, column: string, sampleIndex: number, expected: string): InputError {
  const { name, fields } = design.samples[sampleIndex];
  return new InputError(
    `The sample sheet's "${column}" column has "${fields.get(column)}" for ${name}. Expected ${expected}, or a blank.`,
  );
}

/** Returns each sample's number in `column`, or NaN if it is missing. */
function readNumbers(design: StudyDesign, column: string): number[] {
  return readFields(design, column).map((field, sampleIndex) => {
    if (NUMBER_PATTERN.test(field)) return Number(field);
    if (/^(none)?$/i.test(field)) return Number.NaN;
    throw createFieldError(design, column, sampleIndex, "a number");
  });
}

const listKnownValues = (values: Vector, samples: UnitSamples) =>
  samples.map(({ index }) => values[index]).filter((value) => !Number.isNaN(value));

const averageOverUnits = (values: Vector, units: readonly UnitSamples[]) =>
  units.map((samples) => mean(listKnownValues(values, samples)));

/** Returns each unit's mean of the numbers in `column`, or NaN if it has none. */
export function readUnitNumbers(design: StudyDesign, column: string, units: readonly UnitSamples[]): number[] {
  return averageOverUnits(readNumbers(design, column), units);
}

export interface Covariate {
  readonly name: string;
  /**
   * Columns of a design matrix, with one value per unit, or NaN if it is missing. A number has one column. A category
   * has one column per level, with the fraction of the unit's samples that have that level.
   */
  readonly columns: readonly Vector[];
}

/**
 * Reads the covariates `names`, which default to the sheet's batch columns. A category that no two units share is
 * omitted, because its effect is already part of the variation between units.
 */
export function readCovariates(
  design: StudyDesign,
  names: readonly string[] | undefined,
  units: readonly UnitSamples[],
): Covariate[] {
  return (names ?? findColumns(design, BATCH_PATTERN)).flatMap((name) => {
    const fields = readFields(design, name);
    const distinctFields = [...new Set(fields)].filter(Boolean);
    if (distinctFields.length === 0 && !names) return [];
    const numberCount = distinctFields.filter((field) => NUMBER_PATTERN.test(field)).length;
    const isNumeric = numberCount === distinctFields.length || numberCount > MAX_NUMERIC_CATEGORIES;
    if (isNumeric && !IDENTIFIER_PATTERN.test(formatHeaderWords(name)))
      return { name, columns: [readUnitNumbers(design, name, units)] };
    const keys = fields.map((field) => field && foldName(field));
    const samplesByLevel = Map.groupBy(units.flat(), ({ index }) => keys[index]);
    samplesByLevel.delete("");
    const isShared = (samples: UnitSamples) => samples.some(({ unit }) => unit !== samples[0].unit);
    if (![...samplesByLevel.values()].some(isShared)) return [];
    const columns = [...samplesByLevel.keys()].sort().map((level) =>
      averageOverUnits(
        keys.map((key) => (key ? Number(key === level) : Number.NaN)),
        units,
      ),
    );
    return { name, columns };
  });
}

export const hasAllCovariates = (covariates: readonly Covariate[], unitIndex: number) =>
  covariates.every(({ columns }) => !Number.isNaN(columns[0][unitIndex]));

/** A unit's follow-up time, and whether it ended with the event (1) or was censored (0). Either may be NaN. */
export interface SurvivalOutcome {
  readonly time: number;
  readonly event: number;
}

function findSurvivalColumn(design: StudyDesign, key: string, pattern: RegExp): string {
  const matches = findColumns(design, pattern);
  if (matches.length === 1) return matches[0];
  const candidates = matches.length > 0 ? matches : listColumns(design);
  throw new InputError(`Specify the sample sheet's column under "${key}". It has: ${candidates.join(", ")}.`);
}

/** Returns the outcome of each unit. A patient's samples must agree, but some may be blank. */
export function readSurvivalOutcomes(
  design: StudyDesign,
  claim: SurvivalClaim,
  units: readonly UnitSamples[],
): SurvivalOutcome[] {
  const timeColumn = claim.timeColumn ?? findSurvivalColumn(design, "time", TIME_PATTERN);
  const eventColumn = claim.eventColumn ?? findSurvivalColumn(design, "event", EVENT_PATTERN);
  const times = readNumbers(design, timeColumn);
  const negativeIndex = times.findIndex((time) => time < 0);
  if (negativeIndex >= 0) throw createFieldError(design, timeColumn, negativeIndex, "a time of at least 0");
  const eventFields = readFields(design, eventColumn);
  const booleanField = eventFields.find((field) => BOOLEAN_PATTERN.test(field));
  if (booleanField && NO_EVENT_PATTERN.test(formatHeaderWords(eventColumn))) {
    throw new InputError(
      `In the column "${eventColumn}", ${booleanField} could mean either an event or censoring. Provide a column ` +
        'such as "event", with 1 for an event and 0 for censoring.',
    );
  }
  const events = eventFields.map((field, sampleIndex) => {
    const event = EVENT_VALUE_PATTERNS.findIndex((pattern) => pattern.test(field));
    if (event >= 0 || !field) return field ? event : Number.NaN;
    throw createFieldError(design, eventColumn, sampleIndex, "1 for an event, 0 for censoring");
  });
  const getUnitValue = (values: Vector, column: string, samples: UnitSamples) => {
    const distinctValues = [...new Set(listKnownValues(values, samples))];
    if (distinctValues.length < 2) return distinctValues[0] ?? Number.NaN;
    throw new InputError(
      `The samples of ${samples[0].unit} have different values in "${column}": ${distinctValues.join(", ")}. ` +
        "Specify one value for each patient.",
    );
  };
  return units.map((samples) => ({
    time: getUnitValue(times, timeColumn, samples),
    event: getUnitValue(events, eventColumn, samples),
  }));
}
