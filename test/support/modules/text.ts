import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { defineType, InputError, Type } from "segflow";

export const text = defineType<string>({
  name: "text",
  summary: "A string.",
  read(path) {
    const content = readFileSync(path, "utf8").trim();
    if (content === "") throw new InputError(`${path} is empty.`);
    return content;
  },
  literal: { schema: Type.Number(), parse: String },
  write: {
    ".txt": (value, path) => writeFileSync(path, value),
    ".upper": (value, path) => writeFileSync(path, value.toUpperCase()),
  },
  async merge(parts) {
    const lines = [];
    for (const { at: coordinates, load } of parts)
      lines.push(`${coordinates.map((pair) => pair.join("=")).join(",")}:${await load()}`);
    return lines.join(" ");
  },
});

/** A type that is read lazily and in place, like an image. */
export const bulk = defineType<() => string>({
  name: "bulk",
  summary: "A file, or a directory of them.",
  inPlace: {
    open: (path) => () =>
      statSync(path).isFile()
        ? readFileSync(path, "utf8").slice(0, 20)
        : readdirSync(path)
            .map((name) => `${name}=${readFileSync(join(path, name), "utf8")}`)
            .join(),
    save: (read, path) => writeFileSync(path, read()),
  },
});
