import { readFileSync } from "node:fs";
import { join } from "node:path";
import Papa from "papaparse";
import { runPipelineCli } from "../../support/cli.ts";
import { writeFiles } from "../../support/directories.ts";

export interface SegmentationStudy {
  readonly sample: { image: string; panel: string; pixel_size: number };
  /** The step that outputs the training pixels. */
  readonly pixels: { use: string; with: object };
  /** The inputs of `compare-borders`, except for `mask`. */
  readonly truth?: object;
  readonly steps?: object;
  /** The number of trees in each forest, if it is not the default. */
  readonly trees?: number;
}

const METHODS = ["voronoi", "watershed", "resegment"] as const;
const mapMethodsToObject = (createEntry: (method: string) => [string, unknown]) =>
  Object.fromEntries(METHODS.map(createEntry));
type Scores = Record<(typeof METHODS)[number], Record<"border_dice" | "tile_dice" | "f1_matched", number>>;

/** Runs the segmentation steps through the CLI, and writes results/METHOD.tiff and METHOD.csv. */
export async function runSegmentationStudy(
  directory: string,
  { sample, pixels, truth, steps, trees }: SegmentationStudy,
): Promise<void> {
  const [probabilities, nuclei, limit] = ["$classify.probabilities", "$regions.nuclei", "$regions.limit"];
  const pipeline = {
    name: "study",
    steps: {
      ...steps,
      pixels,
      train: { use: "train-pixels", with: { training: "$pixels.training", trees } },
      classify: { use: "classify-pixels", with: { ...sample, classifier: "$train.classifier" } },
      regions: { use: "find-regions", with: { ...sample, probabilities } },
      voronoi: { use: "voronoi", with: { nuclei, limit } },
      watershed: { use: "watershed", with: { nuclei, probabilities, limit } },
      resegment: { use: "resegment", with: { mask: "$watershed.mask", membrane: "$regions.membrane", nuclei } },
      ...(truth &&
        mapMethodsToObject((method) => [
          `${method}_score`,
          { use: "compare-borders", with: { ...truth, mask: `$${method}.mask` } },
        ])),
    },
    outputs: {
      ...mapMethodsToObject((method) => [`${method}.tiff`, `$${method}.mask`]),
      ...(truth && mapMethodsToObject((method) => [`${method}.csv`, `$${method}_score.scores`])),
    },
  };
  writeFiles(directory, { "study.yaml": JSON.stringify(pipeline) });
  await runPipelineCli(directory, "study.yaml");
}

/** Runs `study` and returns each method's scores. The scores are also printed, because the documentation cites them. */
export async function runAndScoreStudy(
  name: string,
  directory: string,
  study: Required<Pick<SegmentationStudy, "truth">> & SegmentationStudy,
): Promise<Scores> {
  await runSegmentationStudy(directory, study);
  const readScoreRow = (method: string) =>
    Papa.parse(readFileSync(join(directory, "results", `${method}.csv`), "utf8"), { header: true, dynamicTyping: true })
      .data[0];
  const scores = mapMethodsToObject((method) => [method, readScoreRow(method)]);
  console.log(name);
  console.table(scores, ["border_dice", "tile_dice", "f1_matched"]);
  return scores as Scores;
}
