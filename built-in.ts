import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { type Digest, digestBytes } from "./cache/digest.ts";
import type { Catalog } from "./engine/catalog/catalog.ts";
import type { CodeInfo, ModuleInfo } from "./engine/catalog/info.ts";

/**
 * Metadata of the built-in modules, which the build writes to `manifest.json`. URLs and directories are relative to
 * `dist`.
 */
export interface BuildManifest {
  readonly version: string;
  readonly storageDigest: Digest;
  readonly modules: readonly ModuleInfo[];
}

function listYamlFiles(directory: string): Map<string, string> {
  const files = readdirSync(directory).filter((file) => file.endsWith(".yaml"));
  return new Map(files.sort().map((file) => [file.slice(0, -".yaml".length), join(directory, file)]));
}

/** Loads the catalog of built-in modules, pipelines and configs. `distUrl` is the URL of any file in `dist`. */
export function loadBuiltInCatalog(distUrl: string): Catalog {
  const distDirectory = fileURLToPath(new URL(".", distUrl));
  const resolvePath = (name: string) => join(distDirectory, name);
  const manifestText = readFileSync(resolvePath("manifest.json"), "utf8");
  const { version, storageDigest, modules }: BuildManifest = JSON.parse(manifestText);
  const resolvedCodeByUrl = new Map<string, CodeInfo>();
  const resolveCode = ({ url, digest, packages }: CodeInfo) =>
    resolvedCodeByUrl.getOrInsertComputed(url, () => ({
      url: new URL(url, distUrl).href,
      digest,
      packages: packages.map(([name, directory]) => [name, join(distDirectory, directory)]),
    }));
  // A `JSON.parse` reviver would find the same objects, but would take a quarter of the startup time.
  for (const module of modules)
    for (const info of [
      module,
      ...Object.values(module.inputs).map(({ type }) => type),
      ...Object.values(module.outputs),
    ])
      Object.assign(info, { code: resolveCode(info.code) });
  return {
    version,
    modules: new Map(modules.map((module) => [module.name, module])),
    pipelines: listYamlFiles(resolvePath("../pipelines")),
    configs: listYamlFiles(resolvePath("../configs")),
    storageDigest,
    workerUrl: pathToFileURL(resolvePath("thread.js")).href,
    slurmJobPath: resolvePath("slurm-job.js"),
    manifest: { path: resolvePath("manifest.json"), digest: digestBytes(manifestText) },
    library: { sdk: resolvePath("../sdk.ts"), typebox: resolvePath("typebox.js") },
  };
}
