import { resolve } from "node:path";
import type { InputSnapshot } from "../../cache/input-hasher.ts";
import { Diagnostics } from "../common/diagnostics.ts";
import { formatTruncatedList } from "../common/format.ts";
import { splitPart } from "../module/split-part.ts";
import { getSourceText } from "../pipeline/node.ts";
import type { Plan } from "../plan/task.ts";

const MAX_LISTED_ROWS = 10;

/** Returns the canonical form of the settings in `part` that select data, which excludes `adjustmentSettings`. */
function normalizeSelector(part: string, adjustmentSettings: ReadonlySet<string>): string {
  const settings = part.split("&").map((setting) => setting.replace(/^\w+=/, (name) => name.toLowerCase()));
  const isSelector = (setting: string) => !adjustmentSettings.has(/^(\w+)=/.exec(setting)?.[1] ?? "");
  return settings.filter(isSelector).sort().join("&");
}

/**
 * Throws an InputError that lists the rows of each distinct column whose files have identical content, whether they are
 * the same path, links or copies. A file that is not in `snapshots` is read by no task, and is ignored.
 */
export function assertDistinctFiles(
  { distinctColumns, tasks }: Plan,
  snapshots: ReadonlyMap<string, InputSnapshot>,
): void {
  if (distinctColumns.length === 0) return;
  const adjustmentSettings = new Set(
    tasks.flatMap(({ operation }) => (operation.kind === "read" && operation.type.adjustmentSettings) || []),
  );
  const diagnostics = new Diagnostics();
  for (const { name, rows, mayBeUniform, exemptionParam } of distinctColumns) {
    const inputs = rows.flatMap((row) => {
      const { path, part = "" } = splitPart(resolve(row.file.location.directory, getSourceText(row.file)));
      const snapshot = snapshots.get(path);
      if (!snapshot) return [];
      const content = `${snapshot.digest}#${normalizeSelector(part, adjustmentSettings)}`;
      return { ...row, content, signature: snapshot.files[0]?.signature };
    });
    const rowsByContent = Map.groupBy(inputs, ({ content }) => content);
    // A signature includes the inode number, so it distinguishes copies from links.
    const hasOnlyCopies = new Set(inputs.map(({ signature }) => signature)).size === inputs.length;
    if (mayBeUniform && rowsByContent.size === 1 && hasOnlyCopies) continue;
    for (const identicalRows of rowsByContent.values()) {
      if (identicalRows.length === 1) continue;
      const descriptions = identicalRows.map(({ key, file }) => `${key} (${getSourceText(file)})`);
      const exemption = exemptionParam ? ` If this is intended, add "${name}" to param "${exemptionParam}".` : "";
      diagnostics.add(
        identicalRows[1].file.location,
        `column "${name}" has identical content in rows ${formatTruncatedList(descriptions, MAX_LISTED_ROWS)}, ` +
          `so the rows are not independent. Correct the paths, or remove the repeated rows.${exemption}`,
      );
    }
  }
  diagnostics.throwIfAny();
}
