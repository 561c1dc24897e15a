import { defineModule, Type } from "segflow";
import { text } from "./text.ts";

export default defineModule({
  name: "allocate",
  summary: "Holds WebAssembly memories that can grow to 4 GB, like those of the file format libraries.",
  inputs: {},
  params: { count: Type.Integer(), pages: Type.Integer() },
  outputs: { text },
  run({ count, pages }) {
    const memories = Array.from({ length: count }, () => new WebAssembly.Memory({ initial: pages }));
    return { text: String(memories.length) };
  },
});
