import * as fc from "fast-check";
import { expect, it } from "vitest";
import { TextWriter, toByteString } from "../../../modules/io/text-writer.ts";

function collectText(writeContent: (writer: TextWriter) => void): string {
  const blocks: Buffer[] = [];
  const writer = new TextWriter((bytes) => blocks.push(Buffer.from(bytes)));
  writeContent(writer);
  writer.flush();
  return Buffer.concat(blocks).toString();
}

it("writes each number as String does", async () => {
  const doubles = await fc.sample(fc.double({ min: 1e-7, max: 1e17, noNaN: true }), { seed: 1, numRuns: 4000 });
  const powers = Array.from({ length: 90 }, (_, index) => [2 ** (index - 30), Number(`1e${(index % 30) - 9}`)]).flat();
  const values = [
    ...[0, -0, NaN, Infinity, 5e-324, 2 ** 53 - 1, 2 ** 52 - 0.5, 0.1 + 0.2],
    ...powers.flatMap((power) => [power, power * (1 + 2 ** -52), power * (1 - 2 ** -53)]),
    // Single-precision values are often exactly halfway between two decimals of 17 digits.
    ...doubles.flatMap((value) => [value, -Math.fround(value), Number(value.toPrecision(4)), Math.round(value)]),
  ];
  const text = collectText((writer) => {
    for (const value of values) {
      writer.writeNumber(value);
      writer.write(" ");
    }
  });
  expect(text.split(" ").slice(0, -1)).toEqual(values.map(String));
});

it("writes UTF-8 text that spans several blocks", () => {
  const text = "aµ😀".repeat(80_000);
  expect(collectText((writer) => writer.write(toByteString(text))) === text).toBe(true);
});
