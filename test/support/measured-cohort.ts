import { apply } from "../../engine/run/apply.ts";
import type { Table } from "../../modules/data/table.ts";
import featurize from "../../modules/features/featurize.module.ts";
import qualityControl from "../../modules/features/quality-control.module.ts";
import { openImage } from "../../modules/io/open-image.ts";
import { readPanel } from "../../modules/io/read-panel.ts";
import cellContacts from "../../modules/masks/cell-contacts.module.ts";
import { readMask } from "../../modules/ports/mask.type.ts";
import { stackSampleTables } from "./cohort.ts";
import { getDatasetPath } from "./directories.ts";

/** Returns the cells that pass quality control, and their contacts, for the image and mask paths in `sheet`. */
export async function measureCohort(sheet: readonly Record<"sample" | "image" | "mask", string>[], panelPath?: string) {
  const panel = panelPath ? readPanel(panelPath) : undefined;
  const [cellTables, contactTables]: Table[][] = [[], []];
  for (const row of sheet) {
    const mask = readMask(row.mask);
    const { cells } = await apply(featurize, { image: openImage(row.image), panel, mask });
    cellTables.push((await apply(qualityControl, { cells })).cells);
    contactTables.push((await apply(cellContacts, { mask })).contacts);
  }
  return { cells: await stackSampleTables(sheet, cellTables), contacts: await stackSampleTables(sheet, contactTables) };
}

export function measureSpleen(segmentation: string) {
  const spleen = getDatasetPath("imc-spleen");
  const sheet = ["ROI002", "ROI004", "ROI006", "ROI008", "ROI010", "ROI012"].map((sample) => ({
    sample,
    image: `${spleen}/images/${sample}`,
    mask: `${spleen}/masks/${segmentation}/${sample}.tiff`,
  }));
  return measureCohort(sheet, `${spleen}/panel.csv`);
}
