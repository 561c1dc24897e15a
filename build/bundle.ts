import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import { build, type ImportKind, type Metafile, type Plugin } from "esbuild";
import type { BuildManifest } from "../built-in.ts";
import { type Bundle, createBundles, getPackageName, REQUIRE_SHIM, TYPEBOX_PACKAGE } from "../engine/catalog/bundle.ts";
import { type CodeInfo, describeModule, describeType, type TypeInfo } from "../engine/catalog/info.ts";
import type { DataType } from "../engine/module/data-type.ts";
import { computeWithDiskCache } from "./disk-cache.ts";
import { listFilesBySuffix, REPOSITORY_ROOT } from "./sources.ts";

const DIST_DIRECTORY = join(REPOSITORY_ROOT, "dist");
const TYPEBOX_FILE = join(DIST_DIRECTORY, "typebox.js");

const { version, dependencies } = JSON.parse(readFileSync(join(REPOSITORY_ROOT, "package.json"), "utf8"));
/**
 * Packages that every process loads. They are bundled because loading their hundreds of files would dominate startup.
 */
const INLINED_PACKAGES = [TYPEBOX_PACKAGE, "@exodus/bytes", "ajv", "commander", "fast-png", "fflate", "saxen", "yaml"];
// A dynamic import is never inlined, because an inlined CommonJS package would lose its named exports.
const isInlined = (specifier: string, kind: ImportKind) =>
  kind !== "dynamic-import" && !externalPackages.includes(getPackageName(specifier));
const externalPackages = Object.keys(dependencies).filter((name) => !INLINED_PACKAGES.includes(name));
const externalPackagesPlugin: Plugin = {
  name: "packages",
  setup: (builder) =>
    builder.onResolve({ filter: /^[^./#]/ }, ({ path, kind }) =>
      kind === "entry-point" || isInlined(path, kind) ? undefined : { path, external: true },
    ),
};
const getCompiledName = (source: string) => `${basename(source, ".ts")}.js`;
const importCompiled = (source: string) => import(pathToFileURL(join(DIST_DIRECTORY, getCompiledName(source))).href);

async function compileEntryPoints(entryPoints: string[]): Promise<Metafile> {
  const { metafile } = await build({
    entryPoints,
    entryNames: "[name]",
    outdir: DIST_DIRECTORY,
    absWorkingDir: REPOSITORY_ROOT,
    bundle: true,
    splitting: true,
    metafile: true,
    platform: "node",
    format: "esm",
    target: "node26",
    plugins: [externalPackagesPlugin],
    banner: { js: REQUIRE_SHIM },
  });
  const outputNames = new Set(Object.keys(metafile.outputs).map((file) => basename(file)));
  for (const file of readdirSync(DIST_DIRECTORY))
    if (file.endsWith(".js") && !outputNames.has(file)) rmSync(join(DIST_DIRECTORY, file));
  chmodSync(join(DIST_DIRECTORY, "cli.js"), 0o755);
  await build({
    entryPoints: [join(REPOSITORY_ROOT, "engine/module/typebox.ts")],
    outfile: TYPEBOX_FILE,
    bundle: true,
    format: "esm",
  });
  return metafile;
}

function describeBundle(source: string, { text, digest, imports }: Bundle): CodeInfo {
  const importedPackages = imports.map(({ specifier }) => getPackageName(specifier));
  // A package that supplies a font or a WebAssembly codec has no import statement, because it is resolved by name at
  // run time. Such a package is detected by searching the bundle text.
  const usedPackages = Object.keys(dependencies).filter(
    (name) =>
      importedPackages.includes(name) || (externalPackages.includes(name) && new RegExp(`["'\`]${name}/`).test(text)),
  );
  return { url: getCompiledName(source), digest, packages: usedPackages.map((name) => [name, "."]) };
}

/**
 * Returns the URL, digest and packages of each of `sources`. A digest covers a separate bundle of its source, so that
 * editing one module doesn't change the cache keys of other modules.
 */
async function describeCode(sources: string[]): Promise<CodeInfo[]> {
  const bundles = await createBundles(sources, (specifier, kind) =>
    specifier === TYPEBOX_PACKAGE ? TYPEBOX_FILE : isInlined(specifier, kind),
  );
  return sources.map((source, index) => describeBundle(source, bundles[index]));
}

async function describeTypes(
  sources: string[],
  codeBySource: Record<string, CodeInfo>,
): Promise<Map<unknown, TypeInfo>> {
  const typesBySource = sources.map(async (source) => {
    const code = codeBySource[source];
    const exportEntries = Object.entries<DataType<unknown>>(await importCompiled(source));
    const types = exportEntries.filter(([, value]) => typeof value === "object");
    return types.map(([name, type]) => [type, describeType(type, code, [name])] as const);
  });
  return new Map((await Promise.all(typesBySource)).flat());
}

/** Compiles the package into `dist`, and writes the manifest that lets the engine plan without loading any module. */
export async function buildDistribution(): Promise<BuildManifest> {
  const moduleSources = ["engine", "modules"].flatMap((directory) => listFilesBySuffix(directory, ".module.ts"));
  const typeSources = ["engine", "modules"].flatMap((directory) => listFilesBySuffix(directory, ".type.ts"));
  const entries = [
    "cli.ts",
    "index.ts",
    "engine/executors/gpu/gpu-host.ts",
    "engine/executors/local/thread.ts",
    "engine/executors/local/user-thread.ts",
    "engine/executors/slurm/node/slurm-job.ts",
    "engine/executors/subprocess/executor-host.ts",
    "viewer/server/pixel-worker.ts",
    "viewer/rerun-process.ts",
  ].map((file) => join(REPOSITORY_ROOT, file));
  const storageSource = join(REPOSITORY_ROOT, "engine/executors/worker/pack.ts");
  const codeBySource = await computeWithDiskCache(
    await compileEntryPoints([...entries, ...moduleSources, ...typeSources]),
    [...moduleSources, ...typeSources, storageSource],
    describeCode,
  );

  const types = await describeTypes(typeSources, codeBySource);
  const describeModuleSource = async (source: string) =>
    describeModule((await importCompiled(source)).default, codeBySource[source], types);
  const modules = (await Promise.all(moduleSources.map(describeModuleSource))).sort((a, b) =>
    a.name < b.name ? -1 : 1,
  );
  const manifest = { version, storageDigest: codeBySource[storageSource].digest, modules };
  writeFileSync(join(DIST_DIRECTORY, "manifest.json"), JSON.stringify(manifest));
  return manifest;
}
