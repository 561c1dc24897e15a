import { type Image, resolveChannelNames } from "../../data/image.ts";

/**
 * Normalizes a metal tag such as `Pr(141)` or `Pr141Di` to `Pr141`. Returns an empty string if `text` is not a metal
 * tag.
 */
export function parseMetalTag(text: string): string {
  return /^([A-Za-z]+)\(?(\d+)/.exec(text)?.slice(1).join("") ?? "";
}

/**
 * Returns the channel names and metals of an image. A channel is named by its label, or by its metal if the label is
 * blank.
 */
export function describeImcChannels(
  channels: readonly { label: string; metal: string }[],
): Pick<Image, "channels" | "namedBy" | "metals"> {
  return {
    ...resolveChannelNames(channels.map(({ label, metal }) => label.trim() || metal)),
    metals: channels.map(({ metal }) => metal),
  };
}
