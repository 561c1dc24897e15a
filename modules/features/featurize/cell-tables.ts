import { type Attempt, InputError, type Parallel } from "../../../engine/module/index.ts";
import { assertSameSize } from "../../data/dimension-checks.ts";
import type { Image, ImageHeader } from "../../data/image.ts";
import type { Mask } from "../../data/mask.ts";
import { assertValidMask } from "../../data/mask-validation.ts";
import type { Panel } from "../../data/panel.ts";
import { matchPanel, matchPanelSketch, type PanelChannel } from "../../data/panel-match.ts";
import { numberColumn, type Table } from "../../data/table.ts";
import { assertValidMaskSketch, clipOutlineSketch, type MaskSketch } from "../../ports/mask-sketch.ts";
import type { ColumnHeader, TableSketch } from "../../ports/table-sketch.ts";
import { GEOMETRY_COLUMNS } from "./geometry.ts";
import { type CellMeasurements, type IntensityStatistic, measureCells } from "./measure.ts";

const RESERVED_NAMES: readonly string[] = ["sample", "cell", ...GEOMETRY_COLUMNS];

export function assertUnreservedName({ name }: Pick<PanelChannel, "name">, reservedNames = RESERVED_NAMES): void {
  if (!reservedNames.includes(name)) return;
  throw new InputError(`A channel is named "${name}", as is a column that describes cells. Rename it in a panel.`);
}

function assertFinite(values: Float64Array, { name }: PanelChannel, { labels }: Mask): void {
  for (let cell = 0; cell < values.length; cell++) {
    if (Number.isFinite(values[cell])) continue;
    throw new InputError(
      `Channel "${name}" has NaN or infinite pixels in cell ${labels[cell]}. ` +
        'Replace them, or give the channel the role "ignore" in a panel.',
    );
  }
}

/** Validates the image, panel and masks against each other, and returns the channels to measure. */
export function selectChannelsToMeasure(
  image: Image,
  panel: Panel | undefined,
  masks: readonly Mask[],
): PanelChannel[] {
  const channels = matchPanel(image, panel);
  for (const channel of channels) assertUnreservedName(channel);
  for (const mask of masks) {
    assertSameSize({ mask, image });
    assertValidMask(mask);
  }
  return channels;
}

/** Runs the checks of `selectChannelsToMeasure` on sketches, and returns the sketch of the cell table. */
export function sketchCellTable(
  { image, panel, mask }: { image: ImageHeader | null; panel?: Panel | null; mask: MaskSketch | null },
  attempt: Attempt,
): TableSketch {
  // If the image does not match the panel, the panel still supplies the column names, so that preflight validation can
  // also report errors in the gates.
  const channels = attempt(() => matchPanelSketch(image, panel)) ?? panel?.rows.filter(({ role }) => role !== "ignore");
  for (const channel of channels ?? []) attempt(() => assertUnreservedName(channel));
  attempt(() => assertSameSize({ mask: clipOutlineSketch(mask, image), image }));
  attempt(() => assertValidMaskSketch(mask));
  const columns = channels?.map(
    ({ name, role }): ColumnHeader => ({ name, role: role === "nuclear" ? role : "marker" }),
  );
  const geometry = GEOMETRY_COLUMNS.map((name): ColumnHeader => ({ name, role: "geometry" }));
  return {
    mostRows: mask?.mostCells ?? Number.POSITIVE_INFINITY,
    columns: columns && [{ name: "cell", role: "key" }, ...columns, ...geometry],
  };
}

/** Builds the cell table of one mask. Throws an `InputError` if an intensity is not finite. */
export function createCellTable(
  mask: Mask,
  channels: readonly PanelChannel[],
  { geometry, intensities }: CellMeasurements,
): Table {
  for (const [column, channel] of channels.entries()) assertFinite(intensities[column], channel, mask);
  const columns = [
    numberColumn("cell", mask.labels, "key"),
    ...channels.map(({ name, role }, column) =>
      numberColumn(name, intensities[column], role === "nuclear" ? role : "marker"),
    ),
    ...GEOMETRY_COLUMNS.map((name, column) => numberColumn(name, geometry[column], "geometry")),
  ];
  return { rows: mask.labels.length, columns, origins: [mask.origin] };
}

/** Measures the cells of each of `masks` in `image`, and returns one cell table per mask. */
export function measureCellTables(
  { image, panel, statistic }: { image: Image; panel?: Panel; statistic: IntensityStatistic },
  masks: readonly Mask[],
  parallel: Parallel,
): Table[] {
  const channels = selectChannelsToMeasure(image, panel, masks);
  const indices = channels.map(({ index }) => index);
  const measurements = measureCells(image, indices, masks, statistic, parallel);
  return masks.map((mask, maskIndex) => createCellTable(mask, channels, measurements[maskIndex]));
}
