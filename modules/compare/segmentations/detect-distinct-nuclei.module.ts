import { defineModule, optional } from "../../../engine/module/index.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { panel } from "../../ports/panel.type.ts";
import { selectChannelsByRole } from "./channels.ts";
import { detectNuclei } from "./nuclei/detect-nuclei.ts";
import { Stain } from "./nuclei/stain.ts";

export default defineModule({
  name: "detect-distinct-nuclei",
  summary: "Marks the core of each distinct nucleus, from the nuclear stain alone, as evidence for judging masks.",
  inputs: { image, panel: optional(panel) },
  params: {},
  outputs: { nuclei: mask },
  run: (inputs) => ({ nuclei: detectNuclei(new Stain(inputs.image, selectChannelsByRole(inputs, ["nuclear"]))) }),
});
