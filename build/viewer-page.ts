import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { REPOSITORY_ROOT } from "./sources.ts";

const OUTPUT_DIRECTORY = join(REPOSITORY_ROOT, "dist/viewer");

function formatLicenseNotice(packageDirectory: string): string {
  const directory = join(REPOSITORY_ROOT, packageDirectory);
  const { name, version } = JSON.parse(readFileSync(join(directory, "package.json"), "utf8"));
  const fileName = readdirSync(directory).find((candidate) => /^licen[cs]e/i.test(candidate));
  if (!fileName) throw new Error(`The package ${name} has no license file, so it cannot be bundled.`);
  return `${name} ${version}\n\n${readFileSync(join(directory, fileName), "utf8").trim()}\n`;
}

/** Bundles the page of `segflow view` into `dist/viewer`, with the license of each package that it contains. */
export async function buildViewerPage(): Promise<void> {
  const { metafile } = await build({
    entryPoints: [
      { in: "viewer/page/main.tsx", out: "page" },
      { in: "viewer/page/page.css", out: "page" },
      { in: "viewer/page/index.html", out: "index" },
    ],
    loader: { ".html": "copy" },
    outdir: OUTPUT_DIRECTORY,
    absWorkingDir: REPOSITORY_ROOT,
    bundle: true,
    minify: true,
    metafile: true,
    format: "esm",
    target: "es2024",
  });
  const packageDirectories = new Set(
    Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []),
  );
  const notices = [...packageDirectories].sort().map(formatLicenseNotice);
  writeFileSync(join(OUTPUT_DIRECTORY, "licenses.txt"), notices.join(`\n${"-".repeat(80)}\n\n`));
}
