import { inferChannelRole } from "../../data/channel-roles.ts";
import type { Image } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import type { ChannelRole, Panel } from "../../data/panel.ts";
import type { PanelChannel } from "../../data/panel-match.ts";
import { selectChannelsToMeasure } from "../../features/featurize/cell-tables.ts";

/**
 * Validates `masks` against the image, and returns the channels that have one of `roles`. Without a panel, each role is
 * inferred from the channel's name.
 */
export function selectChannelsByRole(
  { image, panel }: { image: Image; panel?: Panel },
  roles: readonly ChannelRole[],
  masks: readonly Mask[] = [],
): PanelChannel[] {
  return selectChannelsToMeasure(image, panel, masks).filter(({ name, role }) =>
    roles.includes(panel ? role : inferChannelRole(name)),
  );
}
