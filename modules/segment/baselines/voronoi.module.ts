import { defineModule, optional } from "../../../engine/module/index.ts";
import { image } from "../../ports/image.type.ts";
import { mask } from "../../ports/mask.type.ts";
import { growNuclei } from "./grow-nuclei.ts";

export default defineModule({
  name: "voronoi",
  summary: "Assigns each pixel inside the limit to the nearest nucleus.",
  inputs: { nuclei: mask, limit: optional(image) },
  params: {},
  outputs: { mask },
  run: ({ nuclei, limit }) => ({ mask: growNuclei(nuclei, Number.POSITIVE_INFINITY, limit) }),
});
