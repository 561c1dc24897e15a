import { defineModule, Type } from "../../engine/module/index.ts";
import { image } from "../ports/image.type.ts";
import { filterHotPixels } from "./hot-pixels.ts";

export default defineModule({
  name: "filter-hot-pixels",
  summary: "Replaces each pixel that is far brighter than all its neighbors with their maximum, as steinbock does.",
  inputs: { image },
  params: {
    threshold: Type.Number({
      minimum: 0,
      default: 50,
      description:
        "The maximum amount by which a pixel may exceed its brightest neighbor. 50 is typical for IMC counts.",
    }),
  },
  outputs: { image },
  check: ({ image }) => ({ image }),
  run: ({ image, threshold }) => ({ image: filterHotPixels(image, threshold) }),
});
