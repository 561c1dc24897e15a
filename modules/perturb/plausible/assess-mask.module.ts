import { defineModule, Type } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import type { Image } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import { matchPanel, type PanelChannel } from "../../data/panel-match.ts";
import { numberColumn, type Table, tableFromRecords } from "../../data/table.ts";
import { mask } from "../../ports/mask.type.ts";
import { createUnboundedMaskSketch } from "../../ports/mask-sketch.ts";
import { table } from "../../ports/table.type.ts";
import { createSegmenter, SEGMENTER_INPUTS, SEGMENTER_PARAMS } from "../../segment/network/segmenter.ts";
import { NoNucleiError, StainReader } from "../../segment/network/stains.ts";
import { findAlternativeMasks } from "./alternative-masks.ts";
import { computeErrorRisks, RISK_COLUMNS } from "./error-risks.ts";
import type { OwnF1Source } from "./own-f1.ts";

/** The F1 in percent that is assumed if the image yields no alternative masks. It is typical of real masks. */
const ASSUMED_F1 = 70;

/** Returns the result of `create`, or undefined if no channel shows nuclei. */
function createIfNucleiFound<Result>(create: () => Result): Result | undefined {
  try {
    return create();
  } catch (error) {
    if (error instanceof NoNucleiError) return undefined;
    throw error;
  }
}

/** Returns stains in which the sum of all channels replaces the nuclear stain. */
function createMarkerStains(image: Image, channels: readonly PanelChannel[]): StainReader {
  return new StainReader(image, [
    ...channels.map((channel) => ({ ...channel, role: "nuclear" as const })),
    ...channels.filter(({ role }) => role === "membrane"),
  ]);
}

/** Returns the table `risks`. `nuclearStains` is undefined if no channel shows nuclei. */
function buildRiskTable(
  mask: Mask,
  image: Image,
  channels: readonly PanelChannel[],
  nuclearStains?: StainReader,
): Table {
  const stains = nuclearStains ?? createIfNucleiFound(() => createMarkerStains(image, channels));
  const risks = computeErrorRisks(mask, stains, nuclearStains !== undefined);
  const columns = [
    numberColumn("cell", mask.labels, "key"),
    ...RISK_COLUMNS.map((name) => numberColumn(name, risks[name])),
  ];
  return { rows: mask.labels.length, columns, origins: [mask.origin] };
}

export default defineModule({
  name: "assess-mask",
  summary:
    "Compares a mask with its image: finds two alternative masks, each cell's risk of errors, and the mask's F1.",
  inputs: { mask, ...SEGMENTER_INPUTS },
  params: {
    ...SEGMENTER_PARAMS,
    own_f1: Type.Optional(
      Type.Number({
        minimum: 1,
        maximum: 100,
        description: "The mask's F1 against an independent segmentation, in percent. By default, it is estimated.",
      }),
    ),
    accuracy_only: Type.Boolean({
      default: false,
      description: "Compute only `accuracy`, for errors that use no other output. With own_f1, the image is not read.",
    }),
  },
  outputs: { coarse: mask, fine: mask, risks: table, accuracy: table },
  check({ mask }) {
    const sketch = mask && createUnboundedMaskSketch(mask);
    return { coarse: sketch, fine: sketch };
  },
  run(args, task) {
    const { mask, image, panel, own_f1, accuracy_only } = args;
    assertSameSize({ mask, image });
    assertValidMask(mask);
    const channels = matchPanel(image, panel);
    const needsAlternatives = !(accuracy_only && own_f1);
    const segmenter = needsAlternatives ? createIfNucleiFound(() => createSegmenter(args, task.parallel)) : undefined;
    const alternatives = segmenter && findAlternativeMasks(mask, segmenter, channels, task.parallel);
    const source: OwnF1Source = own_f1 ? "given" : alternatives ? "estimated" : "assumed";
    const cause = segmenter
      ? "The network's cells are inconsistent, or fit the image much worse than the mask's"
      : "No channel shows nuclei";
    const accuracy = {
      cells: mask.labels.length,
      own_f1: own_f1 ?? alternatives?.ownF1 ?? ASSUMED_F1,
      source,
      note: alternatives || !needsAlternatives ? "" : `${cause}, so there is no alternative mask to compare with.`,
    };
    return {
      coarse: { ...(alternatives?.coarse ?? mask), checked: true },
      fine: { ...(alternatives?.fine ?? mask), checked: true },
      risks: accuracy_only ? { rows: 0, columns: [] } : buildRiskTable(mask, image, channels, segmenter?.stains),
      accuracy: tableFromRecords([accuracy]),
    };
  },
});
