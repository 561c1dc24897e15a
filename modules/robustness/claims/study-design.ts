import { formatTruncatedList } from "../../../engine/common/format.ts";
import { InputError, suggest } from "../../../engine/module/index.ts";
import { isMisspelling } from "../../../engine/tabular/match-column.ts";
import { asText, columnNamed, type Table, tableFromRecords, tableRecords } from "../../data/table.ts";

export interface StudySample {
  /** Index of the sample in `StudyDesign.samples`. */
  readonly index: number;
  readonly name: string;
  /** Name of the experimental unit: the patient if patients are defined, and the sample otherwise. */
  readonly unit: string;
  /** Name of the sample's group, or an empty string if it has none. */
  readonly group: string;
  /** Tissue area in mm², or NaN if it is unknown. */
  readonly area: number;
  /** Whether no tissue area was stated, so that `area` is that of the whole image. */
  readonly isImageArea: boolean;
  /** Pixel size in µm, or NaN if it is unknown. */
  readonly pixelSize: number;
  /** The sample's field in each column of the sample sheet, as text. */
  readonly fields: ReadonlyMap<string, string>;
}

const DEFAULT_SAMPLE_NAME = "the sample";

function getSampleColumn(table: Table): { levels: readonly string[]; codes: Uint32Array } {
  if (table.columns.some(({ name }) => name === "sample")) return asText(columnNamed(table, "sample"));
  return { levels: [DEFAULT_SAMPLE_NAME], codes: new Uint32Array(table.rows) };
}

const formatField = (field: unknown) => (field === undefined || Number.isNaN(field) ? "" : String(field));

/** Formats a patient or a group. A no-break space becomes an ordinary space, as it does in a claim. */
const formatName = (field: unknown) => formatField(field).replaceAll("\u00a0", " ").trim();

/** Matches the placeholders that R, pandas, Excel and people write for a missing value. */
export const MISSING_VALUE_PATTERN = /^(#?n\/?a|<na>|nan|null|none|unknown|missing|[-?]|#ref!|#value!)$/i;
const MAX_LISTED_SAMPLES = 6;

const formatSampleNames = (samples: readonly StudySample[]) =>
  formatTruncatedList(
    samples.map(({ name }) => name),
    MAX_LISTED_SAMPLES,
  );

/**
 * Returns a key that is equal for names that differ only in letter case or word separators. A separator between digits
 * and a trailing sign are significant, so `1-12` differs from `11-2`, and `ER-` from `ER`.
 */
export const foldName = (name: string) =>
  name
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\p{Cf}|[.,;]$/gu, "")
    .replace(/[\s_.\p{Pd}]+/gu, (separator, offset, text) => {
      const [before, after] = [text[offset - 1], text[offset + separator.length]];
      if (before === undefined || after === undefined) return separator.trim();
      return /\d/.test(before) && /\d/.test(after) ? " " : /[\p{L}\d]/u.test(after) ? "" : separator.trim();
    });

/** Returns an error message for each set of values of `column` that differ only in letter case or word separators. */
function findSpellingConflicts(
  samples: readonly StudySample[],
  column: string,
  getValue: (sample: StudySample) => string,
): string[] {
  const samplesByValue = Map.groupBy(samples, getValue);
  const spellingSets = [...Map.groupBy(samplesByValue, ([value]) => foldName(value)).values()];
  return spellingSets
    .filter((spellings) => spellings.length > 1)
    .map((spellings) => {
      const descriptions = spellings.map(([value, rows]) => `"${value}" (${formatSampleNames(rows)})`);
      return (
        `The sample sheet's "${column}" column has ${descriptions.join(" and ")}, which differ only in letter case ` +
        `or separators. Use one spelling for the same ${column}, and clearly different names otherwise.`
      );
    });
}

/** Returns whether two names differ only by a typing error in one word. A word such as `GroupA` or `II` is a code. */
function isMisspelledName(first: string, second: string): boolean {
  const [firstWords, secondWords] = [first, second].map((name) => name.split(/[\s_-]+/));
  const differences = firstWords
    .map((word, index) => [word, secondWords[index] ?? ""])
    .filter(([word, otherWord]) => word.toLowerCase() !== otherWord.toLowerCase());
  if (firstWords.length !== secondWords.length || differences.length !== 1) return false;
  const [words] = differences;
  return (
    words.every((word) => /^\p{L}\p{Ll}+$/u.test(word)) && isMisspelling(words[0].toLowerCase(), words[1].toLowerCase())
  );
}

/** The samples of a study, and their assignment to patients and groups. */
export class StudyDesign {
  readonly samples: readonly StudySample[];
  /** The experimental unit, which counts as one independent observation. */
  readonly unit: "patient" | "sample";

  /**
   * Builds the design from the sample sheet. If `sheet` is omitted, each sample in `cells` is a separate experimental
   * unit.
   */
  constructor(cells: Table, sheet?: Table) {
    const listSampleRecords = () => getSampleColumn(cells).levels.map((sample) => ({ sample }));
    const rows = tableRecords(sheet ?? tableFromRecords(listSampleRecords(), ["sample"]));
    const patients = rows.map(({ patient }) => formatName(patient).replace(MISSING_VALUE_PATTERN, ""));
    this.unit = patients.some(Boolean) ? "patient" : "sample";
    this.samples = rows.map((row, index) => {
      const name = formatField(row.sample) || DEFAULT_SAMPLE_NAME;
      const unit = this.unit === "patient" ? patients[index] : name;
      if (!unit)
        throw new InputError(`Sample "${name}" has no patient. Specify a patient for all samples or for none.`);
      return {
        index,
        name,
        unit,
        group: formatName(row.group),
        area: Number(row.area_mm2),
        isImageArea: row.area_source !== undefined && row.area_source !== "stated",
        pixelSize: Number(row.pixel_size) || Number.NaN,
        fields: new Map(Object.entries(row).map(([column, field]) => [column, formatName(field)])),
      };
    });
    if (new Set(this.samples.map(({ name }) => name)).size < rows.length) {
      throw new InputError('The table of samples needs one row per sample, with its name in a "sample" column.');
    }
    const conflicts = [
      ...findSpellingConflicts(this.samples, "sample", ({ name }) => name),
      ...(this.unit === "patient" ? findSpellingConflicts(this.samples, "patient", ({ unit }) => unit) : []),
      ...findSpellingConflicts(this.samples, "group", ({ group }) => group),
    ];
    if (conflicts.length > 0) throw new InputError(conflicts.join("\n"));
  }

  /** Returns the index in `samples` of each row's sample. */
  getSampleIndices(table: Table): Uint32Array {
    const { levels, codes } = getSampleColumn(table);
    const indexByName = new Map(this.samples.map(({ name, index }) => [name, index]));
    const indices = levels.map((level) => indexByName.get(level) ?? -1);
    return codes.map((code) => {
      if (indices[code] >= 0) return indices[code];
      throw new InputError(
        `The table of samples lacks "${levels[code]}". ${suggest(levels[code], indexByName.keys())}`,
      );
    });
  }

  /** Returns each sample's area. Throws an InputError if an area is unknown, or if only some areas are stated. */
  getAreas(): Float64Array {
    const { samples } = this;
    const defaultedSamples = samples.filter(({ isImageArea }) => isImageArea);
    if (defaultedSamples.length > 0 && defaultedSamples.length < samples.length) {
      throw new InputError(
        `The "area_mm2" column is blank for ${formatSampleNames(defaultedSamples)}, but not for other samples. Densities ` +
          "per tissue area and per image area are not comparable. Specify an area for all samples or for none.",
      );
    }
    const sampleWithoutArea = samples.find(({ area }) => !(area > 0));
    if (sampleWithoutArea) {
      const remedy = 'Set pixel_size, or add an "area_mm2" column to the sample sheet.';
      throw new InputError(
        `A density requires sample areas, but the area of "${sampleWithoutArea.name}" is unknown. ${remedy}`,
      );
    }
    return Float64Array.from(samples, ({ area }) => area);
  }

  get groups(): string[] {
    return [...new Set(this.samples.map(({ group }) => group))].filter(Boolean);
  }

  /** Returns the samples of each unit, restricted to `group` if it is specified. */
  groupSamplesByUnit(group?: string): Map<string, StudySample[]> {
    if (group !== undefined) this.assertGroup(group);
    const samples = this.samples.filter((sample) => group === undefined || sample.group === group);
    return Map.groupBy(samples, ({ unit }) => unit);
  }

  getOtherGroup(group: string): string {
    this.assertGroup(group);
    const others = this.groups.filter((candidate) => candidate !== group);
    if (others.length === 1) return others[0];
    if (others.length === 0) throw new InputError(`"${group}" is the only group, so it cannot be compared.`);
    throw new InputError(`Specify the group to compare with, under "than": ${others.join(", ")}.`);
  }

  /**
   * Returns a note that names the samples that a claim about `claimedGroups` excludes. Throws an InputError if a sample
   * is probably excluded by mistake: its group is a misspelling of a claimed group, or is blank although another sample
   * of its patient is in a claimed group.
   */
  describeExcludedSamples(claimedGroups: readonly string[]): string[] {
    const isClaimed = ({ group }: StudySample) => claimedGroups.includes(group);
    const claimedUnits = new Set(this.samples.filter(isClaimed).map(({ unit }) => unit));
    const excludedGroups = Map.groupBy(
      this.samples.filter((sample) => !isClaimed(sample)),
      ({ group }) => group,
    );
    const incompleteSamples = excludedGroups.get("")?.filter(({ unit }) => claimedUnits.has(unit)) ?? [];
    if (incompleteSamples.length > 0) {
      throw new InputError(
        `The "group" column is blank for ${formatSampleNames(incompleteSamples)}, but not for other samples of the ` +
          "same patient. Specify a group in every row, without merging cells.",
      );
    }
    const descriptions = Array.from(excludedGroups, ([group, samples]) => {
      const intendedGroup = claimedGroups.find((claimedGroup) => isMisspelledName(group, claimedGroup));
      if (intendedGroup) {
        throw new InputError(
          `The group "${group}" (${formatSampleNames(samples)}) appears to be a misspelling of "${intendedGroup}". ` +
            "Correct it, or give it a clearly different name.",
        );
      }
      return `${formatSampleNames(samples)} in ${group ? `group ${group}` : "no group"}`;
    });
    return descriptions.length > 0 ? [`Left out: ${formatTruncatedList(descriptions, MAX_LISTED_SAMPLES, "; ")}.`] : [];
  }

  private assertGroup(group: string): void {
    const { groups } = this;
    if (groups.includes(group)) return;
    const hint =
      groups.length > 0 ? suggest(group, groups) : 'The sample sheet needs its groups in a column named "group".';
    throw new InputError(`No sample is in the group "${group}". ${hint}`);
  }
}
