import { expect, test } from "vitest";
import { listAblationCases, remapFeatureIndices } from "../../../modules/compare/ablation.ts";
import { FEATURES_PER_CHANNEL, LEAF_SENTINEL } from "../../../modules/data/classifier.ts";

const createPanel = (roles: Record<string, "nuclear" | "membrane" | "marker">) =>
  Object.entries(roles).map(([name, role]) => ({ name, role }));
const formatCases = (roles: Parameters<typeof createPanel>[0]) =>
  listAblationCases(createPanel(roles)).map(({ name, channels }) => `${name}: ${channels.join("")}`);

test("the cases exclude each marker in turn, and then select channels by role", () => {
  expect(formatCases({ D: "nuclear", A: "membrane", B: "membrane", K: "marker", V: "marker" })).toEqual([
    "All: DABKV",
    "No D: ABKV",
    "No A: DBKV",
    "No B: DAKV",
    "No K: DABV",
    "No V: DABK",
    "Membrane and nuclear: DAB",
    "No membrane or nuclear: KV",
    "A and D: DA",
  ]);
});

test("no case is empty or a duplicate", () => {
  expect(formatCases({ D: "nuclear", A: "membrane" })).toEqual(["All: DA", "No D: A", "No A: D"]);
  expect(formatCases({ K: "marker" })).toEqual(["All: K"]);
});

test("remaps the feature indices of splits to a longer channel list, and does not change leaves", () => {
  const encodeSplit = (channel: number) => (channel * FEATURES_PER_CHANNEL + 7) * 256 + 200;
  const createTree = (first: number, second: number) =>
    Uint32Array.of(encodeSplit(first), 1, encodeSplit(second), 3, LEAF_SENTINEL, 255);
  const classifier = {
    channels: ["b", "d"],
    pixelSize: 1,
    forests: [{ maps: ["membrane"], trees: [createTree(0, 1)] }],
  };
  expect(remapFeatureIndices(classifier, ["a", "b", "c", "d"])[0].trees).toEqual([createTree(1, 3)]);
});
