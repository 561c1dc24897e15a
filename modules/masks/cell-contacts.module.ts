import { defineModule, Type } from "../../engine/module/index.ts";
import { numberColumn } from "../data/table.ts";
import { mask } from "../ports/mask.type.ts";
import { table } from "../ports/table.type.ts";
import { findCellContacts } from "./contacts.ts";

export default defineModule({
  name: "cell-contacts",
  summary: "Lists each pair of touching cells once, with the length of their shared border in pixels.",
  inputs: { mask },
  params: {
    gap: Type.Integer({
      minimum: 0,
      maximum: 100,
      default: 2,
      description: "Maximum number of background pixels between touching cells, along a row or a column.",
    }),
  },
  outputs: { contacts: table },
  run({ mask, gap }) {
    const { first, second, border } = findCellContacts(mask, gap);
    const getLabels = (cells: Uint32Array) => cells.map((cell) => mask.labels[cell]);
    const columns = [
      numberColumn("cell", getLabels(first), "key"),
      numberColumn("neighbor", getLabels(second), "key"),
      numberColumn("border", border),
    ];
    return { contacts: { rows: border.length, columns, origins: [mask.origin] } };
  },
});
