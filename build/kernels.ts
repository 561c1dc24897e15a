import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { digestBytes } from "../cache/digest.ts";
import { listFilesBySuffix, REPOSITORY_ROOT } from "./sources.ts";

// Kernels use raw addresses in memory that the caller allocates, so they need no allocator or runtime.
const COMPILER_OPTIONS = [
  ...["--optimizeLevel", "3", "--shrinkLevel", "0", "--noAssert", "--runtime", "stub", "--use", "abort="],
  ...["--enable", "simd,threads", "--importMemory", "--sharedMemory", "--noExportMemory"],
  ...["--initialMemory", "1", "--maximumMemory", "65536"],
];

/** Returns the source text of `file` and of its transitive imports, by path. */
function collectSources(file: string, sources = new Map<string, string>()): Map<string, string> {
  if (sources.has(file)) return sources;
  const source = readFileSync(file, "utf8");
  sources.set(file, source);
  for (const [, name] of source.matchAll(/from "(\.[^"]+)"/g))
    collectSources(join(dirname(file), `${name}.ts`), sources);
  return sources;
}

function extractSignatures(source: string): string[] {
  return Array.from(source.matchAll(/^export function (\w+)\(([^)]*)\): (\w+)/gm), ([, name, parameters, result]) => {
    const typedParameters = Array.from(parameters.matchAll(/(\w+): \w+/g), ([, parameter]) => `${parameter}: number`);
    return `  ${name}(${typedParameters.join(", ")}): ${result === "void" ? "void" : "number"};`;
  });
}

async function compileKernel(file: string): Promise<Uint8Array> {
  const asc = await import("assemblyscript/asc");
  let binary: Uint8Array | undefined;
  const { error, stderr } = await asc.main(
    [relative(REPOSITORY_ROOT, file), "--baseDir", REPOSITORY_ROOT, "--outFile", "kernel.wasm", ...COMPILER_OPTIONS],
    {
      writeFile: (_, contents) => {
        if (contents instanceof Uint8Array) binary = contents;
      },
    },
  );
  if (error || !binary) throw new Error(`${file} does not compile.\n${stderr}`);
  return binary;
}

/**
 * Compiles each changed `NAME.as.ts` into a typed `NAME.wasm.ts` in the same directory. Files that another kernel
 * imports are not compiled separately.
 */
export async function buildKernels(): Promise<void> {
  const kernels = listFilesBySuffix("modules", ".as.ts").map((file) => ({ file, sources: collectSources(file) }));
  for (const { file, sources } of kernels) {
    if (kernels.some((other) => other.file !== file && other.sources.has(file))) continue;
    const outputPath = file.replace(/\.as\.ts$/, ".wasm.ts");
    const digest = digestBytes(JSON.stringify([COMPILER_OPTIONS, ...sources.values()]));
    const header = `// Generated from sources ${digest}`;
    if (existsSync(outputPath) && readFileSync(outputPath, "utf8").startsWith(header)) continue;
    const loaderPath = relative(dirname(file), join(REPOSITORY_ROOT, "modules/numerics/kernel.ts")).replaceAll(
      sep,
      "/",
    );
    const lines = [
      header,
      `import { defineKernel } from "./${loaderPath}";`,
      "export interface Exports {",
      ...extractSignatures(readFileSync(file, "utf8")),
      "}",
      `export default /* @__PURE__ */ defineKernel<Exports>("${Buffer.from(await compileKernel(file)).toString("base64")}");`,
    ];
    writeFileSync(outputPath, `${lines.join("\n")}\n`);
  }
}
