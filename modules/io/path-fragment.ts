import { InputError, splitPart } from "../../engine/module/index.ts";

/**
 * The text after `#` in a path, which selects images or planes of a file. It consists of `NAME=VALUE` settings joined
 * by `&`.
 */
export class PathFragment {
  readonly path: string;
  private readonly unusedSettings = new Map<string, string>();
  private readonly supportedNames = new Set<string>();
  readonly fullPath: string;

  constructor(fullPath: string) {
    this.fullPath = fullPath;
    const { path, part } = splitPart(fullPath);
    this.path = path;
    for (const setting of part?.split("&") ?? []) {
      const [, name = "", value] = /^(?:(\w+)=)?(.*)$/s.exec(setting) as RegExpExecArray;
      if (this.unusedSettings.has(name.toLowerCase()))
        throw new InputError(`${fullPath} sets "${name || value}" twice.`);
      this.unusedSettings.set(name.toLowerCase(), value);
    }
  }

  /**
   * Returns the value of the setting `name`, and marks it as used. If `isDefault` is set, a value with no name also
   * matches.
   */
  takeValue(name: string, isDefault = false): string | undefined {
    const key = isDefault && !this.unusedSettings.has(name) ? "" : name;
    const value = this.unusedSettings.get(key);
    this.unusedSettings.delete(key);
    this.supportedNames.add(name);
    return value;
  }

  /** Returns the setting `name` as a 0-based index. The value in the path must be from 1 to `count`. */
  takeIndex(name: string, count: number): number | undefined {
    const value = this.takeValue(name);
    if (value === undefined) return undefined;
    if (/^\d+$/.test(value) && Number(value) >= 1 && Number(value) <= count) return Number(value) - 1;
    throw new InputError(`${this.path} has no ${name}=${value}. Use a number from 1 to ${count}.`);
  }

  assertAllUsed(): void {
    for (const [name, value] of this.unusedSettings) {
      const supportedSettings = [...this.supportedNames].map((supportedName) => `#${supportedName}=`).join(", ");
      const remedy = supportedSettings
        ? `It takes ${supportedSettings}.`
        : 'It has no parts to select: remove the "#" and the text after it.';
      throw new InputError(`${this.path} has no setting "${name || value}". ${remedy}`);
    }
  }
}
