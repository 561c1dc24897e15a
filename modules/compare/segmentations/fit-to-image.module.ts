import { defineModule, InputError, optional } from "../../../engine/module/index.ts";
import { tableFromRecords } from "../../data/table.ts";
import { sketchCellTable } from "../../features/featurize/cell-tables.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { table } from "../../ports/table.type.ts";
import { selectChannelsByRole } from "./channels.ts";
import { computeImageFits } from "./image-fit.ts";

export default defineModule({
  name: "fit-to-image",
  summary: "Measures, with no reference, how well a mask's outlines explain each marker, and the stain outside them.",
  inputs: { image, mask, panel: optional(panel) },
  params: {},
  outputs: { markers: table },
  check(sketches, attempt) {
    sketchCellTable(sketches, attempt);
  },
  varying: ["mask"],
  runBatch(batch) {
    const [inputs] = batch;
    const masks = batch.map((args) => args.mask);
    // A nuclear stain is not scored, because it favors a mask of nuclei.
    const markers = selectChannelsByRole(inputs, ["marker", "membrane"], masks);
    if (markers.length === 0)
      throw new InputError(
        'Outlines are scored on the channels with the role "marker" or "membrane", and there is none. Give a channel one of those roles in the panel.',
      );
    const fits = computeImageFits(
      inputs.image,
      markers.map(({ index }) => index),
      masks,
    );
    return masks.map((_, maskIndex) => ({
      markers: tableFromRecords(markers.map(({ name }, marker) => ({ marker: name, ...fits[marker][maskIndex] }))),
    }));
  },
});
