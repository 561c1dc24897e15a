import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename, join, relative, sep } from "node:path";

export const REPOSITORY_ROOT = join(import.meta.dirname, "..");

/** Returns the sorted absolute paths of the files under `directory` whose names end in `suffix`. */
export function listFilesBySuffix(directory: string, suffix: string): string[] {
  return readdirSync(join(REPOSITORY_ROOT, directory), { recursive: true, encoding: "utf8" })
    .filter((name) => name.endsWith(suffix))
    .sort()
    .map((name) => join(REPOSITORY_ROOT, directory, name));
}

/** Generates `modules/all.generated.ts`, which exports every built-in module. */
export function writeModuleList(): void {
  const formatFromClause = (file: string) =>
    `from "./${relative(join(REPOSITORY_ROOT, "modules"), file).replaceAll(sep, "/")}";\n`;
  const toExportName = (file: string) =>
    basename(file, ".module.ts").replace(/-(.)/g, (_, letter) => letter.toUpperCase());
  const exportLines = listFilesBySuffix("modules", ".module.ts").map(
    (file) => `export { default as ${toExportName(file)} } ${formatFromClause(file)}`,
  );
  writeFileSync(join(REPOSITORY_ROOT, "modules/all.generated.ts"), exportLines.join(""));
}

/** Generates the module that embeds the pretrained network, so that its bytes are part of its users' code digests. */
export function writePretrainedNetworkModule(): void {
  const directory = join(REPOSITORY_ROOT, "modules/segment/network");
  const base64 = readFileSync(join(directory, "pretrained.network"), "base64");
  writeFileSync(join(directory, "pretrained.generated.ts"), `export default "${base64}" as string;\n`);
}
