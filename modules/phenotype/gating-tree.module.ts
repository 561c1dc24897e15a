import { defineModule } from "../../engine/module/index.ts";
import { formatRule } from "../data/gates.ts";
import { tableFromRecords } from "../data/table.ts";
import { gates } from "../ports/gates.type.ts";
import { table } from "../ports/table.type.ts";

export default defineModule({
  name: "gating-tree",
  summary: "Validates a gating tree, and lists its types as a table.",
  inputs: { gates },
  params: {},
  outputs: { gates, nodes: table },
  check: ({ gates }) => ({ gates }),
  run: ({ gates }) => {
    const records = gates.nodes.map((node) => ({
      type: node.name,
      parent: gates.nodes[node.parent]?.name ?? "",
      depth: node.depth,
      rule: formatRule(node),
      assignable: Number(node.assignable),
    }));
    return { gates, nodes: tableFromRecords(records) };
  },
});
