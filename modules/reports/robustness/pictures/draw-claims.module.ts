import { defineModule, optional } from "../../../../engine/module/index.ts";
import { type Table, tableRecords } from "../../../data/table.ts";
import { loadTextMeasurer } from "../../../io/render/fonts.ts";
import { renderSvgDocument } from "../../../io/render/svg.ts";
import { stackDrawings } from "../../../plot/layout/drawing.ts";
import { createTextElement, createTranslatedGroup, FIGURE_WIDTH } from "../../../plot/pictures/svg-elements.ts";
import { figure } from "../../../ports/figure.type.ts";
import { table } from "../../../ports/table.type.ts";
import { type ClaimRecords, groupClaimRecords } from "../claim-records.ts";
import { CLAIM_FIGURE_CAPTION, drawClaimCharts } from "./claim.ts";
import { CLAIM_OVERVIEW_CAPTION, drawClaimOverview } from "./claim-overview.ts";
import { truncateText } from "./legend.ts";

const TITLE = "Each claim under segmentation error";
const [TITLE_SIZE, MARGIN] = [11, 6];
/** With more claims than this, the figure has one line for each. */
const MAX_DETAILED_CLAIMS = 10;

async function drawDetailedClaims(claims: readonly ClaimRecords[]) {
  const measure = await loadTextMeasurer();
  const drawHeading = (text: string) => {
    const line = truncateText(text, FIGURE_WIDTH, measure, TITLE_SIZE, true);
    const svg = createTextElement(line, 0, 2 * TITLE_SIZE, { "font-size": TITLE_SIZE, "font-weight": "bold" });
    return { svg, height: 26 };
  };
  const drawings = claims.length > 0 ? [] : [drawHeading("No claims were given.")];
  for (const records of claims)
    drawings.push(
      drawHeading(`${records.reference.claim}: ${records.verdict.verdict}`),
      await drawClaimCharts(records),
    );
  return stackDrawings(drawings, MARGIN);
}

const listRecords = (source?: Table) => (source ? tableRecords(source) : []);

export default defineModule({
  name: "draw-claims",
  summary: `Draws each claim's patients, estimate and replicates, or one line for each of over ${MAX_DETAILED_CLAIMS} claims.`,
  inputs: { verdicts: table, reference: table, own: optional(table), replicates: optional(table), units: table },
  params: {},
  outputs: { figure },
  async run({ verdicts, reference, own, replicates, units }) {
    const claims = groupClaimRecords({
      verdicts: listRecords(verdicts),
      reference: listRecords(reference),
      own: listRecords(own),
      replicates: listRecords(replicates),
      units: listRecords(units),
    });
    const isDetailed = claims.length <= MAX_DETAILED_CLAIMS;
    const { svg, height } = await (isDetailed ? drawDetailedClaims : drawClaimOverview)(claims);
    const page = {
      width: FIGURE_WIDTH + 2 * MARGIN,
      height: height + MARGIN,
      svg: createTranslatedGroup(MARGIN, 0, svg),
    };
    const caption = isDetailed ? CLAIM_FIGURE_CAPTION : CLAIM_OVERVIEW_CAPTION;
    return { figure: { title: TITLE, caption, svg: renderSvgDocument(page, TITLE), data: replicates ?? reference } };
  },
});
