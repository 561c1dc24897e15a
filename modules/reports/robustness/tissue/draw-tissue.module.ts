import { defineModule, many, optional } from "../../../../engine/module/index.ts";
import type { DocumentBlock } from "../../../data/document.ts";
import { UNKNOWN_LABEL } from "../../../data/gates.ts";
import { tableRecords } from "../../../data/table.ts";
import { createPalette } from "../../../plot/palette.ts";
import { claims } from "../../../ports/claims.type.ts";
import { document } from "../../../ports/document.type.ts";
import { mask } from "../../../ports/mask.type.ts";
import { table } from "../../../ports/table.type.ts";
import { hasCentroids } from "../../../robustness/claims/cell-positions.ts";
import { Cohort, cohortInputs } from "../../../robustness/claims/cohort.ts";
import type { ClaimUnitRow } from "../../../robustness/claims/test-claims.ts";
import { createSection } from "../../common/blocks.ts";
import { createClaimTissueBlocks, createOverviewBlocks } from "./tissue-blocks.ts";
import { TissuePainter } from "./tissue-painter.ts";

const TITLE = "Cell types";
/** A tile is 200 CSS pixels wide. It has twice that resolution unless there are many claims, to limit the file's size. */
const [TILE_WIDTH, MAX_CLAIMS_AT_HIGH_RESOLUTION] = [200, 25];

export default defineModule({
  name: "draw-tissue",
  summary:
    "Paints cell types on masks or centroids, with their counts and gate quality: for the cohort, and for each claim.",
  inputs: {
    ...cohortInputs,
    masks: optional(many(mask)),
    types: optional(table),
    claims: optional(claims),
    units: optional(table),
    neighborhoods: optional(table),
  },
  params: {},
  outputs: { section: document, claims: document },
  async run({ masks, types, claims, units, ...tables }) {
    const cohort = new Cohort(tables, claims);
    const palette = createPalette({ type: { [UNKNOWN_LABEL]: "#BBBBBB" } });
    const rasterSize = TILE_WIDTH * ((claims?.claims.length ?? 0) > MAX_CLAIMS_AT_HIGH_RESOLUTION ? 1 : 2);
    const sources = {
      cohort,
      painter:
        masks || hasCentroids(tables.cells) ? new TissuePainter(cohort, tables.cells, rasterSize, masks) : undefined,
      typeRows: new Map((types ? tableRecords(types) : []).map((row) => [String(row.type), row])),
      getColor: (type: string) => palette("type", type),
    };
    const overview = createSection(TITLE, await createOverviewBlocks(sources));
    const pointsByClaim = Map.groupBy((units ? tableRecords(units) : []) as ClaimUnitRow[], ({ claim }) => claim);
    const blocks: DocumentBlock[] = [];
    for (const claim of claims?.claims ?? []) {
      const claimBlocks = await createClaimTissueBlocks(sources, claim, pointsByClaim.get(claim.name) ?? []);
      blocks.push({ kind: "details", summary: claim.name, blocks: claimBlocks });
    }
    const heading = { title: TITLE, subtitle: "" };
    return { section: { ...heading, blocks: overview }, claims: { ...heading, blocks } };
  },
});
