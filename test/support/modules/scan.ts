import { writeFileSync } from "node:fs";
import { defineModule, Type } from "segflow";
import { bulk, text } from "./text.ts";

export default defineModule({
  name: "scan",
  summary: "Reads bulk data, optionally after modifying a file.",
  inputs: { data: bulk },
  params: { edit: Type.Optional(Type.String()) },
  outputs: { text, copy: bulk },
  run({ data, edit }) {
    if (edit && data() === "old") writeFileSync(edit, "new");
    return { text: data(), copy: data };
  },
});
