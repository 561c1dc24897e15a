import { defineModule, many, optional } from "../../../engine/module/index.ts";
import type { DocumentBlock } from "../../data/document.ts";
import { renderSvgDocument } from "../../io/render/svg.ts";
import { network } from "../../ports/network.type.ts";
import { picture } from "../../ports/picture.type.ts";
import { assertHasTables, REPORT_MODULE_INTERFACE } from "../common/module-interface.ts";
import { ResultTables } from "../common/result-tables.ts";
import { buildSegmentReport, listOutlierSamples } from "./report.ts";

/** Each field adds up to a megabyte to the report. */
const MAX_FIELD_COUNT = 8;

export default defineModule({
  name: "segment-report",
  summary:
    "Generates a report on a segmentation, with pictures of whole fields. `network` is the saved network, if one was used.",
  ...REPORT_MODULE_INTERFACE,
  inputs: { tables: REPORT_MODULE_INTERFACE.inputs.tables, fields: many(picture), network: optional(network) },
  async run({ tables, fields, network, pipeline }) {
    assertHasTables(tables, ["summary"]);
    const results = new ResultTables(tables, pipeline);
    const parts = fields.map(({ at, load }) => ({ title: at.map(([, value]) => value).join(", "), load }));
    // Samples with unusual nuclei come first, since they are the most likely to be segmented badly.
    const outliers = new Set(listOutlierSamples(results).slice(0, MAX_FIELD_COUNT / 2));
    const shown = parts.toSorted((a, b) => Number(outliers.has(b.title)) - Number(outliers.has(a.title)));
    const figures = await Array.fromAsync(
      shown.slice(0, MAX_FIELD_COUNT),
      async ({ title, load }): Promise<DocumentBlock> => ({
        kind: "figure",
        title,
        svg: renderSvgDocument(await load(), title),
      }),
    );
    return { report: buildSegmentReport(results, figures, network !== undefined) };
  },
});
