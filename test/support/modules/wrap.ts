import { defineModule, Type } from "segflow";
import { text } from "./text.ts";

export default defineModule({
  name: "wrap",
  summary: "Puts text in brackets.",
  inputs: { text },
  params: { brackets: Type.String({ default: "()" }) },
  outputs: { text },
  run: ({ text, brackets }) => ({ text: brackets[0] + text + brackets[1] }),
});
