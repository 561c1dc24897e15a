import { isBuiltin } from "node:module";
import { basename, dirname, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { ImportKind, Plugin } from "esbuild";
import { type Digest, digestBytes } from "../../cache/digest.ts";

export interface Bundle {
  /**
   * The bundled code. It imports each package as `package:NAME`, so neither the text nor its digest contains a path.
   */
  readonly text: string;
  /** The source map, if one was requested. Its paths are relative to the directory of the first entry. */
  readonly sourceMap?: string;
  readonly digest: Digest;
  readonly imports: readonly PackageImport[];
}

export interface PackageImport {
  readonly specifier: string;
  readonly importerDirectory: string;
  /** URL of the file that Node would load, or its path for a `require` call. */
  readonly url: string;
}

export const PACKAGE_SPECIFIER_PREFIX = "package:";
/** Placeholder for `import.meta.url`, which segflow's code uses to resolve packages that contain data files. */
export const MODULE_URL_PLACEHOLDER = "segflow:url";
export const TYPEBOX_PACKAGE = "@sinclair/typebox";

/** Defines `require` in an ES module bundle, because bundled CommonJS code uses it to load Node's built-in modules. */
export const REQUIRE_SHIM = 'const require = process.getBuiltinModule("node:module").createRequire(import.meta.url);';

export function getPackageName(specifier: string): string {
  return specifier.split("/", specifier.startsWith("@") ? 2 : 1).join("/");
}

/**
 * Creates a separate bundle of the code that is reachable from each of `entries`, and parses shared files only once. A
 * bundle is minified, so comments, formatting and unused functions don't change its digest. An installed package stays
 * external unless `resolveInlined` returns the path of a file to inline, or true to inline the normally resolved file.
 */
export async function createBundles(
  entries: readonly string[],
  resolveInlined: (specifier: string, kind: ImportKind) => string | boolean,
  { plugins = [], hasSourceMaps = false }: { plugins?: readonly Plugin[]; hasSourceMaps?: boolean } = {},
): Promise<Bundle[]> {
  const { build } = await import("esbuild");
  const imports: PackageImport[] = [];
  const packagesPlugin: Plugin = {
    name: "packages",
    setup: (builder) =>
      builder.onResolve({ filter: /^[^./#]/ }, async ({ path, kind, resolveDir, pluginData }) => {
        // The entry is resolved here because esbuild would treat a path that contains * as a glob pattern.
        if (kind === "entry-point") return { path: entries[Number(path)] };
        const inline = pluginData || isBuiltin(path) || resolveInlined(path, kind);
        if (inline) return inline === true ? undefined : { path: inline };
        const { errors, path: file } = await builder.resolve(path, { kind, resolveDir, pluginData: true });
        if (errors.length > 0) return { errors };
        // An aliased or linked package is inlined, because its files may be TypeScript or import "segflow".
        if (!file.split(sep).includes("node_modules")) return undefined;
        // `require` takes a path and may resolve to a different file than `import`, so it has a separate placeholder.
        const isRequired = kind === "require-call";
        const specifier = isRequired ? `${path}/required` : path;
        imports.push({ specifier, importerDirectory: resolveDir, url: isRequired ? file : pathToFileURL(file).href });
        return { path: PACKAGE_SPECIFIER_PREFIX + specifier, external: true };
      }),
  };
  const { outputFiles } = await build({
    entryPoints: entries.map((_, index) => ({ in: String(index), out: String(index) })),
    outdir: dirname(entries[0]),
    bundle: true,
    write: false,
    minify: true,
    legalComments: "none",
    sourcemap: hasSourceMaps && "external",
    sourcesContent: false,
    platform: "node",
    format: "esm",
    // These options match Node's resolution, so that a package resolves to the file that Node would load.
    conditions: [],
    mainFields: ["main"],
    target: "node26",
    logLevel: "silent",
    define: { "import.meta.url": JSON.stringify(MODULE_URL_PLACEHOLDER) },
    banner: { js: REQUIRE_SHIM },
    plugins: [packagesPlugin, ...plugins],
  });
  const outputsByName = new Map(outputFiles.map((file) => [basename(file.path), file.text]));
  return entries.map((_, index) => {
    const text = outputsByName.get(`${index}.js`) as string;
    // `imports` also contains the imports of other entries, and of files that tree shaking removed.
    const usedImports = imports.filter(({ specifier }) =>
      text.includes(JSON.stringify(PACKAGE_SPECIFIER_PREFIX + specifier)),
    );
    return { text, sourceMap: outputsByName.get(`${index}.js.map`), digest: digestBytes(text), imports: usedImports };
  });
}
