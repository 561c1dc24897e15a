import { defineModule } from "../../../engine/module/index.ts";
import { table } from "../../ports/table.type.ts";
import { rankRemedies } from "./rank-remedies.ts";

export default defineModule({
  name: "rank-remedies",
  summary: 'Ranks remedies against the baseline "none", by errors avoided, cells lost and stable labels changed.',
  inputs: { scores: table },
  params: {},
  outputs: { ranking: table },
  run: ({ scores }) => ({ ranking: rankRemedies(scores) }),
});
