import { expect, test } from "vitest";
import { IDENTITY_ERROR_MODEL } from "../../../modules/data/error-model.ts";
import { errorModel } from "../../../modules/ports/error-model.type.ts";
import { createTempDirectory } from "../../support/directories.ts";

const readErrorModelText = (text) => errorModel.read?.(`${createTempDirectory({ "errors.yaml": text })}/errors.yaml`);

test("keys omitted from a model file default to no error", async () => {
  expect(await readErrorModelText("\uFEFFmerge: .05 # mine\rsize: 1.1\r\n")).toEqual({
    ...IDENTITY_ERROR_MODEL,
    merge: 0.05,
    size: 1.1,
  });
});

test.each([
  ["split: 0.1\nmerge: 5%", /errors.yaml:2:1 .*Write 5% as 0.05/],
  ["merge: 5", /from 0 to 0.7/],
  ["merge:", /must be a number/],
  ["merges: 0.1", /Did you mean "merge"/],
  ["", /not an error model/],
])("the model %j is rejected", async (text, message) => {
  await expect(readErrorModelText(text)).rejects.toThrow(message);
});
