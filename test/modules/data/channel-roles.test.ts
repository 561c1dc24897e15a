import { expect, test } from "vitest";
import { inferChannelRole, stripMetalTag } from "../../../modules/data/channel-roles.ts";

test.each([
  ["CD3_Er170", "CD3", "membrane"],
  ["170Er-CD8a(Er170Di)", "CD8a", "marker"],
  ["Laminin_681((851))Sm147", "Laminin", "marker"],
  ["Cd163", "Cd163", "marker"],
  ["Cd111_CD45RO", "CD45RO", "marker"],
  ["DNA1_Ir191", "DNA1", "nuclear"],
  ["Ir(193)", "", "nuclear"],
  ["Hoechst 33342", "Hoechst 33342", "nuclear"],
  ["H3K27me3", "H3K27me3", "marker"],
  ["Na/K-ATPase", "Na/K-ATPase", "membrane"],
  ["β-catenin", "β-catenin", "membrane"],
  ["140Ce_Ce140", "", "ignore"],
  ["Blank_2", "Blank_2", "ignore"],
  ["CA9", "CA9", "marker"],
  ["TAU", "TAU", "marker"],
])("channel %s has the name %j and the role %s", (channel, name, role) => {
  expect([stripMetalTag(channel), inferChannelRole(channel)]).toEqual([name, role]);
});
