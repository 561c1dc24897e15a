import { posix } from "node:path";
import type { ModuleInfo } from "../catalog/info.ts";
import { SourceError, type SourceLocation } from "../common/diagnostics.ts";
import { type DataNode, getNodeEntries, getSourceText } from "./node.ts";
import { isContainedRelativePath } from "./paths.ts";

/** Normalizes `name`, a path relative to a command's working directory. Throws if `name` is outside that directory. */
export function normalizeWorkingDirectoryPath(name: string, location: SourceLocation): string {
  if (!isContainedRelativePath(name))
    throw new SourceError(location, `"${name}" must name a file inside the command's working directory.`);
  return posix.normalize(name.replaceAll("\\", "/"));
}

/** Returns a copy of the `command` module's metadata with one output port for each entry of a step's `outputs`. */
export function addDeclaredOutputs(command: ModuleInfo, outputs: DataNode | undefined): ModuleInfo {
  const { stdout } = command.outputs;
  const declaredPorts = Array.from(getNodeEntries(outputs), ([port, { keyLocation, value }]) => {
    if (port === "stdout")
      throw new SourceError(keyLocation, `"stdout" is always an output, so this output needs another name.`);
    if (port === "__proto__") throw new SourceError(keyLocation, `"${port}" is a reserved word.`);
    return [port, { ...stdout, fileName: normalizeWorkingDirectoryPath(getSourceText(value), value.location) }];
  });
  return {
    ...command,
    outputs: { stdout: { ...stdout, fileName: "stdout.txt" }, ...Object.fromEntries(declaredPorts) },
  };
}
