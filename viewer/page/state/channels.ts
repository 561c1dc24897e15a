import { computed, effect, signal } from "@preact/signals";
import { CHANNEL_COLORS } from "../colors.ts";
import { image } from "./run.ts";

/** The intensities that are displayed as black and as full color, and the end of the sliders. */
export interface Contrast {
  readonly low: number;
  readonly high: number;
  readonly limit: number;
}

export interface ShownChannel {
  readonly name: string;
  readonly color: string;
}

/** The channels that the user chose. It is undefined until an image has loaded. */
const shownChannels = signal<readonly ShownChannel[] | undefined>(undefined);
/** The contrast of each channel, by name. It is kept across samples, so that their staining can be compared. */
export const contrasts = signal<ReadonlyMap<string, Contrast>>(new Map());

/** The shown channels that the current image has, each with its index in the image. */
export const visibleChannels = computed(() =>
  (shownChannels.value ?? []).flatMap((shown) => {
    const channel = image.value.data?.channels.find(({ name }) => name === shown.name);
    return channel ? [{ ...channel, ...shown }] : [];
  }),
);

/** Shows the nuclear stain and the markers `names`, and no other channel. */
export function showMarkers(names: readonly string[]): void {
  const nuclear = image.peek().data?.channels.find(({ role }) => role === "nuclear")?.name;
  const markers = names.map((name, index) => ({ name, color: CHANNEL_COLORS.markers[index] }));
  shownChannels.value =
    nuclear && !names.includes(nuclear) ? [{ name: nuclear, color: CHANNEL_COLORS.nuclear }, ...markers] : markers;
}

export function toggleChannel(name: string): void {
  const channels = shownChannels.value ?? [];
  const isNuclear = image.value.data?.channels.some((channel) => channel.name === name && channel.role === "nuclear");
  const colors = [...(isNuclear ? [CHANNEL_COLORS.nuclear] : []), ...CHANNEL_COLORS.markers];
  const color = colors.find((candidate) => channels.every((channel) => channel.color !== candidate)) ?? colors[0];
  const others = channels.filter((channel) => channel.name !== name);
  shownChannels.value = others.length < channels.length ? others : [...channels, { name, color }];
}

export function setChannelColor(name: string, color: string): void {
  shownChannels.value = shownChannels.value?.map((channel) => (channel.name === name ? { name, color } : channel));
}

/** Sets a channel's contrast. If `contrast` is undefined, it is estimated again from the visible pixels. */
export function setContrast(name: string, contrast: Contrast | undefined): void {
  const updated = new Map(contrasts.peek());
  if (contrast) updated.set(name, contrast);
  else updated.delete(name);
  contrasts.value = updated;
}

effect(() => {
  const channels = image.value.data?.channels;
  if (!channels || shownChannels.peek()) return;
  const markers = ["membrane", "marker"].flatMap((role) => channels.filter((channel) => channel.role === role));
  showMarkers(markers.slice(0, 2).map(({ name }) => name));
});
