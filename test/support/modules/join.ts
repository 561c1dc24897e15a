import { defineModule, many } from "segflow";
import { text } from "./text.ts";

export default defineModule({
  name: "join",
  summary: "Joins texts with plus signs.",
  inputs: { texts: many(text) },
  params: {},
  outputs: { text },
  run: async ({ texts }) => ({ text: (await Promise.all(texts.map((part) => part.load()))).join("+") }),
});
