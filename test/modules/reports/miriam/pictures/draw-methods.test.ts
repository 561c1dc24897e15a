import { expect, test } from "vitest";
import { defaultsOf, serial } from "../../../../../engine/module/index.ts";
import { type Table, tableRecords } from "../../../../../modules/data/table.ts";
import drawAgreement from "../../../../../modules/reports/miriam/pictures/draw-agreement.module.ts";
import drawMethods from "../../../../../modules/reports/miriam/pictures/draw-methods.module.ts";
import { parseMask, toBinaryImage } from "../../../masks/fixtures.ts";

test.each([
  [drawMethods, ["Reference", "MIRIAM"]],
  [drawAgreement, ["Reference and MIRIAM"]],
])("a method with no cells has no tile (%#)", async (module, expectedTitles) => {
  const reference = parseMask(["1122", "1122", "3344", "3344"]);
  const masks = Object.entries({ MIRIAM: reference, Network: parseMask(Array(4).fill("....")) }).map(
    ([method, mask]) => ({ at: [["method", method]], load: async () => mask }),
  );
  const args = { ...defaultsOf(module), image: toBinaryImage(reference), reference, masks };
  const { picture } = await module.run(args as never, { parallel: serial });
  expect(tableRecords(picture.data as Table).map(({ tile }) => tile)).toEqual(expectedTitles);
});
