import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { pathToFileURL } from "node:url";
import type { BuildFailure } from "esbuild";
import { ContentStore } from "../../cache/content-store.ts";
import { type Digest, digestBytes, digestValue } from "../../cache/digest.ts";
import { formatPath } from "../common/diagnostics.ts";
import { InputError } from "../common/errors.ts";
import { isObject } from "../common/objects.ts";
import type { Module } from "../module/define.ts";
import { type PortOrType, toPort } from "../module/port.ts";
import {
  createBundles,
  getPackageName,
  MODULE_URL_PLACEHOLDER,
  PACKAGE_SPECIFIER_PREFIX,
  TYPEBOX_PACKAGE,
} from "./bundle.ts";
import type { Catalog } from "./catalog.ts";
import { CodeDigests } from "./code-digests.ts";
import { guardUserCode } from "./guard-user-code.ts";
import { type CodeInfo, describeModule, importValue, type ModuleInfo, type UserCodeInfo } from "./info.ts";
import { hashPackage } from "./package-digests.ts";
import { createSourceLocationPlugin } from "./source-locations.ts";

function createCompileError(path: string, { errors, message }: BuildFailure): InputError {
  const lines = errors?.map(
    ({ location, text }) =>
      `${location ? `${location.file}:${location.line}:${location.column + 1}` : formatPath(path)}  ${text}`,
  );
  return new InputError(lines?.join("\n") ?? message);
}

const isType = (value: unknown) => isObject(value) && "name" in value;
const SECTION_RULES = {
  inputs: {
    expected: "a type, such as table",
    isValid: (port: unknown) => isObject(port) && isType(toPort(port as object as PortOrType).type),
  },
  params: { expected: "a schema, such as Type.Number()", isValid: isObject },
  outputs: { expected: "a type, such as table", isValid: isType },
};

/** Validates the structure of a user module at run time, because its TypeScript is not type-checked. */
function validateDeclaration(module: Module, path: string): void {
  const createError = (text: string) => new InputError(`${formatPath(path)}  ${text}`);
  for (const [section, { expected, isValid }] of Object.entries(SECTION_RULES)) {
    const members = module[section as keyof typeof SECTION_RULES];
    if (!isObject(members)) throw createError(`the module needs "${section}". If it has none, write "${section}: {}".`);
    for (const [name, member] of Object.entries(members))
      if (!isValid(member)) throw createError(`"${section}.${name}" must be ${expected}.`);
  }
  if (!Array.isArray(module.varying) || !module.runBatch)
    throw createError(`the module needs "run", or else "varying" and "runBatch".`);
}

/** Hashes the packages that the user's files import, and locates those that files in `libraryDirectories` import. */
async function describePackages(
  packages: CodeInfo["packages"],
  libraryDirectories: readonly string[],
  cacheDirectory: string,
): Promise<Omit<UserCodeInfo, "moduleName">> {
  const { library = [], user = [] } = Object.groupBy(packages, ([, importerDirectory]) =>
    libraryDirectories.some((directory) => (importerDirectory + sep).startsWith(directory)) ? "library" : "user",
  );
  const resolver = new CodeDigests("" as Digest);
  const hashedPackages = [];
  // The imports are sorted, because esbuild resolves them concurrently.
  for (const directory of resolver.resolveVersions(user.sort()).keys())
    hashedPackages.push(await hashPackage(directory, cacheDirectory));
  return { packages: hashedPackages, libraryPackageDirectories: [...resolver.resolveVersions(library).keys()].sort() };
}

/**
 * Compiles a user's `.ts` or `.js` module into the cache directory. Workers run the compiled copy, so the executed code
 * matches its digest even if the source is edited during the run.
 */
export async function compileUserModule(
  path: string,
  library: Catalog["library"],
  cacheDirectory: string,
): Promise<ModuleInfo> {
  const libraryDirectories = ["engine", "modules"].map((name) => join(dirname(library.sdk), name, sep));
  const [compiled] = await createBundles(
    [path],
    (specifier) => (specifier === "segflow" ? library.sdk : specifier === TYPEBOX_PACKAGE && library.typebox),
    { plugins: [createSourceLocationPlugin(libraryDirectories)], hasSourceMaps: true },
  ).catch((error) => {
    throw createCompileError(path, error);
  });
  let text = compiled.text.replaceAll(JSON.stringify(MODULE_URL_PLACEHOLDER), () =>
    JSON.stringify(pathToFileURL(library.sdk)),
  );
  for (const { specifier, url } of compiled.imports) {
    text = text.replaceAll(JSON.stringify(PACKAGE_SPECIFIER_PREFIX + specifier), () => JSON.stringify(url));
  }
  const sourceMap = {
    ...JSON.parse(compiled.sourceMap as string),
    sourceRoot: pathToFileURL(join(dirname(path), "/")).href,
  };
  text += `//# sourceMappingURL=data:application/json;base64,${Buffer.from(JSON.stringify(sourceMap)).toString("base64")}\n`;

  const outputPath = join(cacheDirectory, "code", `${digestBytes(text)}.mjs`);
  const temporaryPath = new ContentStore(cacheDirectory).createTemporaryPath();
  mkdirSync(dirname(outputPath), { recursive: true });
  writeFileSync(temporaryPath, text);
  renameSync(temporaryPath, outputPath);

  const url = pathToFileURL(outputPath).href;
  const importModule = () => importValue<Partial<Module> | undefined>({ url, path: ["default"] });
  const module = await guardUserCode(importModule).catch((error) => {
    throw new InputError(`${formatPath(path)} can't be loaded: ${error?.message ?? error}`);
  });
  if (!module?.jobs) throw new InputError(`${formatPath(path)} must have "export default defineModule({ ... })".`);
  validateDeclaration(module as Module, path);
  const packages = compiled.imports.map(
    ({ specifier, importerDirectory }) => [getPackageName(specifier), importerDirectory] as const,
  );
  const userCode = {
    moduleName: String(module.name),
    ...(await describePackages(packages, libraryDirectories, cacheDirectory)),
  };
  const digest = digestValue("user code", [compiled.digest, userCode.packages.map(({ digest }) => digest)]);
  return describeModule(module as Module, { url, digest, packages, userCode });
}
