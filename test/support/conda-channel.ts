import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { getCondaPlatform } from "../../engine/environments/conda-lock.ts";
import { createTempDirectory, writeFiles } from "./directories.ts";

/** A Conda channel in a temporary directory, with packages of shell scripts. */
export class CondaChannel {
  readonly directory = createTempDirectory({
    [`${getCondaPlatform()}/repodata.json`]: "{}",
    "noarch/repodata.json": "{}",
  });
  readonly url = pathToFileURL(this.directory).href;
  private readonly records: Record<string, object> = {};

  /** Builds or replaces a package that has the executable `files`. Returns its URL and hashes. */
  addPackage(name: string, version: string, files: Record<string, string>, depends: string[] = []) {
    const index = { name, version, build: "0", build_number: 0, depends, noarch: "generic", subdir: "noarch" };
    const paths = Object.entries(files).map(([_path, text]) => ({
      _path,
      path_type: "hardlink",
      sha256: hash("sha256", text),
      size_in_bytes: Buffer.byteLength(text),
    }));
    const contents = {
      "info/index.json": JSON.stringify(index),
      "info/paths.json": JSON.stringify({ paths, paths_version: 1 }),
      "info/files": Object.keys(files).join("\n"),
      ...files,
    };
    const source = createTempDirectory(contents);
    for (const file of Object.keys(files)) chmodSync(join(source, file), 0o755);
    const fileName = `${name}-${version}-0.tar.bz2`;
    const path = join(this.directory, "noarch", fileName);
    execFileSync("tar", ["-cjf", path, "-C", source, ...Object.keys(contents)]);
    const archive = readFileSync(path);
    const hashes = { md5: hash("md5", archive), sha256: hash("sha256", archive) };
    this.records[fileName] = { ...index, ...hashes, size: archive.length };
    const repodata = { info: { subdir: "noarch" }, packages: this.records };
    writeFiles(this.directory, { "noarch/repodata.json": JSON.stringify(repodata) });
    return { url: pathToFileURL(path).href, ...hashes };
  }
}
