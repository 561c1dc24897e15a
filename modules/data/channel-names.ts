import { stripMetalTag } from "./channel-roles.ts";

/** Matches names that software generates from a channel's index, such as `Channel:0:1` or ImageJ's `c:1/3 - slide`. */
const PLACEHOLDER_PATTERN =
  /^(?:(?:c|ch|chan|channel|page|plane|slice|band|layer|image|img)[\s_:#-]*\d+(?:[:_]\d+)*|[czt]:\d+(?:\/\d+|\s).*)$/i;

const DYE_PATTERN =
  "(?:Opal|Alexa(?:[ _]?Fluor)?|AF|Atto|CF|DyLight|eFluor)[ _-]?\\d{3}|Cy\\d(?:\\.5)?|FITC|TRITC|Texas[ _]?Red|APC|PE";
const DYE_REGEX = new RegExp(`(?<=^|[\\s_-])(?:${DYE_PATTERN})(?=$|[\\s_-])`, "gi");
const BRACKETED_TEXT_REGEX = /[([]([^()[\]]*)[)\]]/g;

/** Removes the suffix that `deduplicateChannelNames` adds to a repeated name. */
export const stripDuplicateSuffix = (name: string) => name.replace(/_\d+$/, "");

/** Returns whether `channels` only count the channels, so that the names carry no information about their contents. */
export function hasPlaceholderNames(channels: readonly string[]): boolean {
  const isCounter = (prefix: string, start: number) =>
    channels.every((name, index) => name === `${prefix}${start + index}`);
  return (
    channels.every((name) => PLACEHOLDER_PATTERN.test(name)) ||
    isCounter("", 0) ||
    isCounter("", 1) ||
    (channels.length > 1 && isCounter(`${stripDuplicateSuffix(channels[0])}_`, 1))
  );
}

/**
 * Returns `name` without case, spaces or punctuation, for comparison. Punctuation between digits is significant, so
 * that CD3_1 differs from CD31.
 */
export function foldChannelName(name: string): string {
  const words =
    name
      .normalize()
      .toLowerCase()
      .replace("α", "alpha")
      .replace("β", "beta")
      .match(/[\p{L}\p{N}]+/gu) ?? [];
  return words.join(" ").replace(/(?<!\d) | (?!\d)/g, "");
}

/** Returns whether `name` may identify a marker, unlike a placeholder or the name of a dye alone. */
export function isMarkerName(name: string): boolean {
  return !PLACEHOLDER_PATTERN.test(name) && /\p{L}/u.test(name.replace(DYE_REGEX, ""));
}

/**
 * Returns the folded forms by which a panel may refer to `name`: the whole name, the name without its dye, metal tag
 * and bracketed text, and each dye and bracketed text alone. `CD20 (Opal 600)` has the parts `cd20` and `opal600`.
 */
export function listNameParts(name: string): string[] {
  const unbracketed = name.replace(BRACKETED_TEXT_REGEX, " ").trim();
  const parts = [
    name,
    unbracketed,
    stripMetalTag(name),
    stripMetalTag(unbracketed.replace(DYE_REGEX, "")),
    ...Array.from(name.matchAll(BRACKETED_TEXT_REGEX), ([, text]) => text).filter((text) => /\p{L}/u.test(text)),
    ...(name.match(DYE_REGEX) ?? []),
  ];
  return parts.map(foldChannelName).filter(Boolean);
}
