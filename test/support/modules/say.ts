import { defineModule, optional, Type } from "segflow";
import { text } from "./text.ts";

export default defineModule({
  name: "say",
  summary: "Appends a word to an optional input text.",
  inputs: { after: optional(text) },
  params: {
    word: Type.Unknown(),
    times: Type.Integer({ minimum: 1, default: 1 }),
    unused: Type.Optional(Type.Unknown()),
  },
  outputs: { text },
  run: ({ after = "", word, times }) => ({
    text: after + (typeof word === "string" ? word : JSON.stringify(word)).repeat(times),
  }),
});
