export const CHANNEL_ROLES = ["marker", "nuclear", "membrane", "ignore"] as const;
/** The role that determines how the analysis uses a channel. */
export type ChannelRole = (typeof CHANNEL_ROLES)[number];

/** The name and role of one image channel. */
export interface PanelRow {
  /** The channel's name in the image, or its number if the panel lists the channels in the image's order. */
  readonly channel: string;
  /** The channel's name in tables and gates. */
  readonly name: string;
  /** The channel's role: `marker`, `nuclear`, `membrane` or `ignore`. */
  readonly role: ChannelRole;
  /** True if steinbock's `keep` is 0 or MCMICRO's `remove` is true: the channel is ignored, and may be absent. */
  readonly dropped?: boolean;
}

/** A table that assigns a name and a role to each channel of an image. */
export interface Panel {
  /** One entry per channel. */
  readonly rows: readonly PanelRow[];
}
