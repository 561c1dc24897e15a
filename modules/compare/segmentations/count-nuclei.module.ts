import { defineModule, optional } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import { tableFromRecords } from "../../data/table.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { table } from "../../ports/table.type.ts";
import { selectChannelsByRole } from "./channels.ts";
import { countNuclei } from "./nuclei/count-nuclei.ts";
import { Stain } from "./nuclei/stain.ts";
import { measureOutlineStains } from "./nuclei/stain-measures.ts";

export default defineModule({
  name: "count-nuclei",
  summary:
    "Counts a mask's cut, merged and missed nuclei and cells with no signal, and sums the stain on its outlines.",
  inputs: { image, nuclei: mask, mask, panel: optional(panel) },
  params: {},
  outputs: { counts: table },
  varying: ["mask"],
  runBatch(batch) {
    const [inputs] = batch;
    const { image, nuclei } = inputs;
    assertSameSize({ nuclei, image });
    const masks = batch.map((args) => args.mask);
    const nuclearStain = new Stain(image, selectChannelsByRole(inputs, ["nuclear"], masks));
    const membranes = selectChannelsByRole(inputs, ["membrane"]);
    // Most markers are surface proteins, so their mean substitutes for a membrane stain.
    const membraneStain = new Stain(image, membranes.length > 0 ? membranes : selectChannelsByRole(inputs, ["marker"]));
    const counts = countNuclei(nuclearStain, membraneStain, nuclei, masks);
    const outlineSums = measureOutlineStains(membraneStain, nuclei, masks);
    return counts.map((regions, maskIndex) => ({
      counts: tableFromRecords(
        regions.map((record, index) => ({ region: index + 1, ...record, ...outlineSums[maskIndex][index] })),
      ),
    }));
  },
});
