import { join, sep } from "node:path";
import { formatTable, quoteShellArgument } from "../../../engine/common/format.ts";

const PIPELINE_DESCRIPTIONS = {
  robustness: "Do the claims survive segmentation error?",
  "error-study": "How much do neighbors, clusters and cell types change with the outlines?",
  "compare-segmentations": "Which of the segmentations is best?",
  segment: "Find the cells in the raw channels.",
  miriam: "Find the cells by MIRIAM's method, with their compartments and shapes.",
  "cluster-table": "Cluster and gate the cells.",
};
export type PipelineName = keyof typeof PIPELINE_DESCRIPTIONS;

export const NEXT_STEP_LINE =
  "Next, run any of these. Each writes its results, with any report.html, to its --out directory.";

/** Returns the command that runs the pipeline `name` with its config in `outputDirectory`, under a comment. */
export function formatCommandLines(
  name: PipelineName,
  outputDirectory: string,
  prerequisites: readonly string[] = [],
): string[] {
  const config = join(outputDirectory, `${name}.yaml`).replaceAll(sep, "/");
  const args = ["segflow", "run", name, "--config", config, "--out", `results/${name}`];
  const prerequisiteHint = prerequisites.length > 0 ? ` First ${prerequisites.join("; ")}.` : "";
  return ["", `  # ${PIPELINE_DESCRIPTIONS[name]}${prerequisiteHint}`, `  ${args.map(quoteShellArgument).join(" ")}`];
}

/** Returns the lines that list `files`, each of which is a name in `outputDirectory` and advice on it. */
export function formatWrittenFiles(outputDirectory: string, files: readonly (readonly string[])[]): string[] {
  const rows = files.map(([name, advice]) => [join(outputDirectory, name), advice]);
  return ["", "Wrote a config for each command below, and:", formatTable(rows, "  ")];
}
