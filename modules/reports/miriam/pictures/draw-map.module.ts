import { defineModule, InputError, Type } from "../../../../engine/module/index.ts";
import {
  columnNamed,
  finiteValues,
  keyedLike,
  numberColumn,
  numberColumnsWithRole,
  numbersNamed,
} from "../../../data/table.ts";
import { tileLayoutParams } from "../../../plot/pictures/svg-elements.ts";
import { picture } from "../../../ports/picture.type.ts";
import { table } from "../../../ports/table.type.ts";
import { assertHasColumns } from "../../../ports/table-sketch.ts";
import { drawEmbeddingMaps } from "./embedding-maps.ts";

const AXIS_COLUMNS = ["tsne_1", "tsne_2"];

export default defineModule({
  name: "draw-map",
  summary: "Draws a t-SNE map once for each marker, colored by its values.",
  inputs: { embedding: table },
  params: {
    markers: Type.Optional(
      Type.Array(Type.String(), { minItems: 1, description: "The markers to draw. Defaults to all." }),
    ),
    most: Type.Integer({ minimum: 1, default: 100, description: "Maximum number of markers to draw." }),
    ...tileLayoutParams,
  },
  outputs: { picture },
  check: ({ embedding, markers }) => assertHasColumns(embedding, markers),
  async run({ embedding, markers, most: maxMarkers, columns, width }) {
    const getNumberColumn = (name: string) =>
      numberColumn(name, numbersNamed(embedding, name), columnNamed(embedding, name).role);
    const axes = AXIS_COLUMNS.map(getNumberColumn);
    const markerColumns = (["marker", "nuclear"] as const).flatMap((role) => numberColumnsWithRole(embedding, role));
    const selectedColumns = (
      markers?.map(getNumberColumn) ?? markerColumns.filter(({ name }) => !AXIS_COLUMNS.includes(name))
    ).slice(0, maxMarkers);
    if (embedding.rows === 0 || selectedColumns.length === 0)
      throw new InputError("The map has no cells, or no markers.");
    const [x, y] = axes.map(finiteValues);
    const unit = embedding.transform && embedding.transform !== "raw" ? `(${embedding.transform})` : "";
    const drawing = await drawEmbeddingMaps({ x, y }, selectedColumns, { columns, width, unit });
    return { picture: { ...drawing, data: keyedLike(embedding, [...axes, ...selectedColumns]) } };
  },
});
