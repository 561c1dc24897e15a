import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { formatPath } from "../../../engine/common/diagnostics.ts";
import { InputError } from "../../../engine/common/errors.ts";
import { createTextDecoder } from "../../../engine/common/text-decoder.ts";
import type { RecordedSource } from "../../../engine/records/run-graph.ts";
import type { Gates } from "../../../modules/data/gates.ts";
import { readGates, writeGates } from "../../../modules/io/gates/gates-file.ts";
import { gates as gatesType } from "../../../modules/ports/gates.type.ts";
import type { OptionOverride } from "../command-line.ts";
import type { EditableFile, ProjectFiles } from "./project-files.ts";
import { findUsablePath, getFileVersion, saveFile } from "./save-file.ts";
import { listThresholdSettings, type ThresholdSetting, updateThresholds } from "./update-thresholds.ts";

const COPY_NAME = "gates-edited.yaml";

/**
 * Edits the thresholds of a run's gating tree. A user's YAML file is edited in place. A built-in, inline or scimap tree
 * is copied to a YAML file, which a rerun then reads instead.
 */
export class GatesEditor {
  private readonly files: ProjectFiles;
  private readonly source: RecordedSource;
  private readonly sourcePath?: string;
  /** The path of the tree if it is a YAML file, whose comments a copy keeps. */
  private readonly yamlPath?: string;

  constructor(files: ProjectFiles, source: RecordedSource) {
    this.files = files;
    this.source = source;
    this.sourcePath = files.run.findInputPath(source);
    this.yamlPath = /\.ya?ml$/i.test(this.sourcePath ?? "") ? this.sourcePath : undefined;
  }

  async load(): Promise<EditableFile<ThresholdSetting[]>> {
    const path = await this.findTargetPath();
    const version = getFileVersion(path);
    const gates = existsSync(path) ? await readGates(path) : await this.loadRunGates();
    if (gates.thresholds.some(({ sample }) => sample !== undefined))
      throw new InputError(
        'The thresholds of these gates are for one named sample. Pass them as "manual_gates", or edit their file.',
      );
    return { path: this.files.formatRelativePath(path), version, contents: listThresholdSettings(gates) };
  }

  async save(settings: readonly ThresholdSetting[], version: string): Promise<void> {
    const path = await this.findTargetPath();
    const gates = await this.loadRunGates();
    await saveFile(path, version, async (temporaryPath) => {
      const basePath = [path, this.yamlPath].find((candidate) => candidate && existsSync(candidate)) ?? temporaryPath;
      if (basePath === temporaryPath) await writeGates(gates, temporaryPath);
      const text = createTextDecoder(basePath)(readFileSync(basePath));
      writeFileSync(temporaryPath, updateThresholds(text, settings, gates.nodes[0].name));
      await readGates(temporaryPath);
    });
  }

  async listOverrides(): Promise<OptionOverride[]> {
    const path = await this.findTargetPath();
    return path !== this.sourcePath && existsSync(path) ? this.files.createOverrides("gates", path) : [];
  }

  private loadRunGates(): Promise<Gates> {
    return this.files.run.loadValue(this.source, gatesType);
  }

  private async findTargetPath(): Promise<string> {
    const { yamlPath } = this;
    const [builtInConfigPath] = this.files.catalog.configs.values();
    if (yamlPath && !yamlPath.startsWith(dirname(builtInConfigPath) + sep)) {
      if (existsSync(yamlPath)) return yamlPath;
      throw new InputError(
        `${formatPath(yamlPath)} was moved or deleted after this run. Restore it to edit its thresholds.`,
      );
    }
    const { nodes } = await this.loadRunGates();
    const hasSameTree = (path: string) =>
      readGates(path).then(
        (gates) => isDeepStrictEqual(gates.nodes, nodes),
        () => false,
      );
    return findUsablePath(join(this.files.directory, COPY_NAME), hasSameTree);
  }
}
