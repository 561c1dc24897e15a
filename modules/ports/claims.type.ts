import { defineType, Type } from "../../engine/module/index.ts";
import type { Claims } from "../data/claims.ts";
import { parseClaims } from "../io/parse-claims.ts";
import { parseInlineValue, readYamlFile } from "../io/yaml-file.ts";

export const claims = defineType<Claims, Claims>({
  name: "claims",
  summary: "Conclusions about a cohort, stated so that they can be tested.",
  sketch: (claims) => claims,
  read: (path) => readYamlFile(path, "a list of claims", parseClaims),
  literal: {
    schema: Type.Object({}, { description: "Claims, in the same format as a claims file." }),
    parse: (literal) => parseInlineValue(literal, "the claims", parseClaims),
  },
});
