import { basename, relative } from "node:path";
import { isSampleToken, splitPathSegments, stripImageSuffix, tokenizeName } from "./path-tokens.ts";
import type { Sample } from "./project.ts";

/** The files of a sample that has not been named yet. */
export type ImageSource = Omit<Sample, "name">;

/** A token of a path, with the index of its segment. */
export interface PathToken {
  readonly text: string;
  readonly level: number;
}

/** An occurrence of a sample's name in a path. */
export interface NameMatch {
  readonly sample: Sample;
  /** The elements of the path's tokens that spell the name. */
  readonly tokens: readonly PathToken[];
  /** The number of the name's tokens that the path omits. Every image's name has those tokens. */
  readonly omittedCount: number;
}

export const getSampleTokens = (text: string) => tokenizeName(text).filter(isSampleToken);
export const getSampleKey = (segments: readonly string[]) => segments.flatMap(getSampleTokens).join(" ");
export const isNumericToken = (token: string) => /^\d+$/.test(token);
export const stripLeadingZeros = (text: string) => text.replace(/(?<!\d)0+(?=\d)/g, "");

/** Returns the number of leading tokens that all `names` share. At least one token of each name is not counted. */
function countSharedPrefix(names: readonly (readonly string[])[]): number {
  let count = 0;
  while (names.every((name) => count < name.length - 1 && name[count] === names[0][count])) count++;
  return count;
}

/** An index of samples, each named by the shortest suffix of its image's path that is unique. */
export class SampleIndex {
  readonly samples = new Map<string, Sample>();
  readonly directory: string;
  /** The samples by each abbreviation of their keys. An abbreviation of several samples' keys maps to undefined. */
  private readonly abbreviations = new Map<string, Omit<NameMatch, "tokens"> | undefined>();
  private readonly ignoredText?: RegExp;

  /** Indexes `images`, which are under `directory`. Text that matches `ignoredText` is removed from every segment. Of several images with one name, only the first is indexed. */
  constructor(directory: string, images: readonly ImageSource[], ignoredText?: RegExp) {
    this.directory = directory;
    this.ignoredText = ignoredText;
    const paths = images.map(({ image }) => this.getSegments(image).filter((segment) => getSampleKey([segment])));
    // Segments that are common to all image paths are removed from sample names. A segment that contains a digit is
    // kept, because the path of an unrelated mask may lack that number.
    const isInAllPaths = (segment: string) => !/\d/.test(segment) && paths.every((path) => path.includes(segment));
    const commonSegments = new Set(paths.length > 1 ? paths[0].filter(isInAllPaths) : []);
    const distinctPaths = paths.map((path) =>
      path.every((segment) => commonSegments.has(segment))
        ? path
        : path.filter((segment) => !commonSegments.has(segment)),
    );
    const suffixCounts = new Map<string, number>();
    const suffixes = distinctPaths.map((path) => path.map((_, count) => path.slice(-1 - count)));
    for (const suffix of suffixes.flat())
      suffixCounts.set(getSampleKey(suffix), (suffixCounts.get(getSampleKey(suffix)) ?? 0) + 1);
    for (const [index, image] of images.entries()) {
      const segments =
        suffixes[index].find((suffix) => suffixCounts.get(getSampleKey(suffix)) === 1) ?? distinctPaths[index];
      const name = stripImageSuffix(segments.join("_")) || basename(directory);
      if (!this.samples.has(getSampleKey(segments))) this.samples.set(getSampleKey(segments), { ...image, name });
    }
    if (this.samples.size > 1) this.indexAbbreviations();
  }

  getSegments(path: string): string[] {
    const segments = splitPathSegments(relative(this.directory, path));
    return segments.map((segment) => (this.ignoredText ? segment.replace(this.ignoredText, "") : segment));
  }

  getTokens(path: string): PathToken[] {
    return this.getSegments(path).flatMap((segment, level) => tokenizeName(segment).map((text) => ({ text, level })));
  }

  /**
   * Returns the longest sequences of whole tokens in `pathTokens` that spell a sample's name or, if there is none, an
   * abbreviation of a name.
   */
  findMatches(pathTokens: readonly PathToken[]): NameMatch[] {
    const tokens = pathTokens.filter(({ text }) => isSampleToken(text));
    // A match must not be adjacent to a numeric token in its segment: ROI1_2 is a different sample from ROI1.
    const continuesWithNumber = (token: PathToken, step: number) => {
      const neighbor = pathTokens[pathTokens.indexOf(token) + step];
      return neighbor?.level === token.level && isNumericToken(neighbor.text);
    };
    const findByName = (key: string) => {
      const sample = this.samples.get(key);
      return sample && { sample, omittedCount: 0 };
    };
    for (const findByKey of [findByName, (key: string) => this.abbreviations.get(stripLeadingZeros(key))]) {
      for (let length = tokens.length; length > 0; length--) {
        const matches = tokens.slice(length - 1).flatMap((lastToken, start) => {
          const sequence = tokens.slice(start, start + length);
          const match = findByKey(sequence.map(({ text }) => text).join(" "));
          const isComplete = match && !continuesWithNumber(sequence[0], -1) && !continuesWithNumber(lastToken, 1);
          return isComplete ? { ...match, tokens: sequence } : [];
        });
        if (matches.length > 0) return matches;
      }
    }
    return [];
  }

  /** Indexes each key without leading zeros, and without tokens that all keys share: `e34 imc` also as `e34`. */
  private indexAbbreviations(): void {
    const names = Array.from(this.samples.keys(), (key) => key.split(" "));
    const prefixLength = countSharedPrefix(names);
    const suffixLength = countSharedPrefix(names.map((name) => name.slice(prefixLength).reverse()));
    const sharedWords = names[0].filter((token) => !/\d/.test(token) && names.every((name) => name.includes(token)));
    for (const [index, sample] of [...this.samples.values()].entries()) {
      const name = names[index];
      const variants = [name.filter((token) => !sharedWords.includes(token))];
      for (let start = 0; start <= prefixLength; start++)
        for (let end = name.length - suffixLength; end <= name.length; end++) variants.push(name.slice(start, end));
      for (const variant of variants) {
        const key = stripLeadingZeros(variant.join(" "));
        const isAmbiguous = this.abbreviations.has(key) && this.abbreviations.get(key)?.sample !== sample;
        this.abbreviations.set(key, isAmbiguous ? undefined : { sample, omittedCount: name.length - variant.length });
      }
    }
  }
}
