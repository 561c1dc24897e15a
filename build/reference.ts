import type { ModuleInfo } from "../engine/catalog/info.ts";
import { buildModuleReference } from "../engine/catalog/reference.ts";

function formatMarkdownTable(header: string[], rows: string[][]): string[] {
  const formatRow = (cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
  const body = rows.map(([name, ...rest]) => formatRow([`\`${name}\``, ...rest]));
  return rows.length > 0 ? [[formatRow(header), formatRow(header.map(() => "---")), ...body].join("\n")] : [];
}

/** Returns the Markdown text of docs/modules.md, generated from the declarations of `modules`. */
export function renderReferencePage(modules: readonly ModuleInfo[]): string {
  const sections = modules.flatMap((module) => {
    const { inputs, params, outputs } = buildModuleReference(module);
    return [
      `## ${module.name}`,
      module.summary,
      ...formatMarkdownTable(["Input", "Type"], inputs),
      ...formatMarkdownTable(["Parameter", "Type", "Default", "Meaning"], params),
      ...formatMarkdownTable(["Output", "Type", "Formats"], outputs),
    ];
  });
  const introduction =
    "`npm run docs` writes this page from the modules' declarations. `segflow modules NAME` prints the same.";
  const contents = modules.map(({ name }) => `[${name}](#${name})`).join(", ");
  return `${["# Modules", introduction, contents, ...sections].join("\n\n")}\n`;
}
