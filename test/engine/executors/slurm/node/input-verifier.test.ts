import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { digestBytes, digestValue } from "../../../../../cache/digest.ts";
import { computeStatSignature } from "../../../../../cache/input-hasher.ts";
import {
  createVersionDigests,
  digestPortableSignatures,
} from "../../../../../engine/executors/slurm/expected-inputs.ts";
import { InputVerifier } from "../../../../../engine/executors/slurm/node/input-verifier.ts";
import { createTempDirectory, writeFiles } from "../../../../support/directories.ts";

const success = { kind: "done", outputs: [], seconds: 0 };

function createFixture(params = {}) {
  const directory = createTempDirectory({
    "in.txt": "old",
    "node_modules/tool/package.json": '{ "version": "1.0.0" }',
  });
  const file = { path: join(directory, "in.txt"), digest: digestBytes("old"), signatureDigest: undefined };
  const code = { url: "file:///module.js", digest: digestBytes(""), packages: [["tool", directory]] };
  const item = {
    batch: { action: "command", tasks: [{ params }] },
    expected: { files: [file], code, versionsDigest: createVersionDigests().get(code) },
  };
  const runVerified = (duringTask = () => undefined) =>
    new InputVerifier(0, new AbortController().signal).runVerified(item, async () => duringTask() ?? success);
  return { directory, file, runVerified };
}

test("a file with the same content passes, even if it was rewritten", async () => {
  const { file, runVerified } = createFixture();
  file.signatureDigest = digestPortableSignatures(JSON.parse(computeStatSignature(file.path)));
  writeFileSync(file.path, "old");
  expect(await runVerified()).toBe(success);
});

test("a file with a matching signature is not hashed, even if its device number differs on the node", async () => {
  const { file, runVerified } = createFixture();
  const [[name, signature]] = JSON.parse(computeStatSignature(file.path));
  Object.assign(file, {
    digest: digestBytes("unread"),
    signatureDigest: digestPortableSignatures([[name, `9${signature}`]]),
  });
  expect(await runVerified()).toBe(success);
});

test("a file that changed before the task prevents the task from running", async () => {
  const { file, runVerified } = createFixture();
  const task = vi.fn();
  writeFileSync(file.path, "new");
  expect((await runVerified(task)).message).toContain("does not match its digest");
  expect(task).not.toHaveBeenCalled();
});

test("a file that changes during the task invalidates its result", async () => {
  const { file, runVerified } = createFixture();
  expect((await runVerified(() => writeFileSync(file.path, "new"))).message).toContain("does not match its digest");
});

test("the error for a file that is missing on the node includes its path", async () => {
  const { file, runVerified } = createFixture();
  file.path += ".elsewhere";
  expect((await runVerified()).message).toMatch(
    /can't access .*in.txt.elsewhere. The file must be on a shared file system/,
  );
});

test("a package with a different version is rejected", async () => {
  const { directory, runVerified } = createFixture();
  writeFiles(directory, { "node_modules/tool/package.json": '{ "version": "1.0.1" }' });
  expect((await runVerified()).message).toContain("different versions");
});

test("an inherited variable must have the value that is in the key", async () => {
  const { runVerified } = createFixture({
    inherit: ["MODEL"],
    "inherited environment": digestValue("environment", ["a"]),
  });
  vi.stubEnv("MODEL", "a");
  expect(await runVerified()).toBe(success);
  vi.stubEnv("MODEL", "b");
  expect((await runVerified()).message).toContain("a different value in the Slurm job");
  vi.unstubAllEnvs();
});
