import { defineModule } from "../../../engine/module/index.ts";
import { tableFromRecords } from "../../data/table.ts";
import { claims } from "../../ports/claims.type.ts";
import { table } from "../../ports/table.type.ts";

export default defineModule({
  name: "list-claims",
  summary: "Validates the syntax of claims, and lists them as a table.",
  inputs: { claims },
  params: {},
  outputs: { claims, list: table },
  check: ({ claims }) => ({ claims: claims ?? undefined }),
  run: ({ claims }) => {
    const records = claims.claims.map(({ name, kind }) => ({ claim: name, kind }));
    return { claims, list: tableFromRecords(records, ["claim", "kind"]) };
  },
});
