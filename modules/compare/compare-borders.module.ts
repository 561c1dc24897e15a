import { defineModule, InputError, optional, Type } from "../../engine/module/index.ts";
import { assertSameSize } from "../data/dimension-checks.ts";
import { image } from "../ports/image.type.ts";
import { mask } from "../ports/mask.type.ts";
import { table } from "../ports/table.type.ts";
import { compareBorders } from "./compare-borders.ts";
import { resolveOutlineSource } from "./outlines.ts";

export default defineModule({
  name: "compare-borders",
  summary: "Scores a mask's cell borders against a reference by Dice and Jaccard: overall, per tile and per cell.",
  inputs: { reference: optional(mask), reference_borders: optional(image), mask, leave_out: optional(image) },
  params: {
    dilation: Type.Integer({
      minimum: 1,
      maximum: 99,
      default: 5,
      description: "Side length of the square that dilates both sets of borders, in pixels.",
    }),
    tile: Type.Integer({ minimum: 16, default: 512, description: "Side length of a tile, in pixels." }),
    skip_empty: Type.Boolean({
      default: false,
      description: "Return no rows for a mask with no cells, instead of scores of 0.",
    }),
  },
  outputs: { scores: table, tiles: table, cells: table },
  check: ({ reference, reference_borders, mask }) =>
    assertSameSize({ reference: reference ?? reference_borders, mask }),
  run({ reference, reference_borders, mask, leave_out, dilation, tile, skip_empty }) {
    const outlines = reference ? resolveOutlineSource(reference) : reference_borders;
    if (!outlines || (reference && reference_borders)) {
      throw new InputError(
        'Specify exactly one of "reference" (a label mask) and "reference_borders" (an image of borders).',
      );
    }
    return compareBorders(outlines, mask, { leaveOut: leave_out, dilation, tile, skipEmpty: skip_empty });
  },
});
