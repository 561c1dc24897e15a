import { defineModule } from "../../../engine/module/index.ts";
import { gates } from "../../ports/gates.type.ts";
import { picture } from "../../ports/picture.type.ts";
import { drawGatingTree } from "./gating-tree.ts";

export default defineModule({
  name: "draw-gates",
  summary: "Draws a gating tree, with each type's rule.",
  inputs: { gates },
  params: {},
  outputs: { picture },
  run: async ({ gates }) => ({ picture: await drawGatingTree(gates) }),
});
