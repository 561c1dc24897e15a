import { readFileSync } from "node:fs";
import { dirname, extname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { Loader, Plugin } from "esbuild";

const LOCATION_PATTERN = /import\.meta\.(url|dirname|filename)|__(dirname|filename)/;

/**
 * Returns a plugin that preserves the location of each source file outside `libraryDirectories`, so that bundled code
 * finds the data files and native addons beside its source. The paths become part of the bundle, and so of its digest.
 */
export function createSourceLocationPlugin(libraryDirectories: readonly string[]): Plugin {
  return {
    name: "source-locations",
    setup(builder) {
      builder.onResolve({ filter: /^[./].*\.node$/ }, ({ path, resolveDir }) => ({
        path: resolve(resolveDir, path),
        external: true,
      }));
      builder.onLoad({ filter: /\.[cm]?[jt]s$/ }, async ({ path }) => {
        if (libraryDirectories.some((directory) => path.startsWith(directory))) return undefined;
        const source = readFileSync(path, "utf8");
        if (!LOCATION_PATTERN.test(source)) return undefined;
        const [url, directory, file] = [pathToFileURL(path), dirname(path), path].map((value) => JSON.stringify(value));
        const { code } = await builder.esbuild.transform(source, {
          loader: extname(path).slice(-2) as Loader,
          sourcefile: path,
          sourcemap: "inline",
          define: {
            "import.meta.url": url,
            "import.meta.dirname": directory,
            "import.meta.filename": file,
            __dirname: directory,
            __filename: file,
          },
        });
        return { contents: code, loader: "js" };
      });
    },
  };
}
