import { expect, it } from "vitest";
import { parseDelimitedRows } from "../../../engine/tabular/split-rows.ts";

it("parses the same rows wherever the first slice of 16,384 characters ends", () => {
  const row = '"a""\n,😀" ,"",b\n';
  for (let offset = 0; offset <= row.length; offset++) {
    const title = "t".repeat(16_383 - offset);
    const rows = parseDelimitedRows([`${title}\n${row}c`], ",", (_, message) => expect.fail(message));
    expect([...rows].slice(1)).toEqual([
      { line: 2, fields: ['a"\n,😀', "", "b"] },
      { line: 4, fields: ["c"] },
    ]);
  }
});
