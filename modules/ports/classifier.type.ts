import { defineType } from "../../engine/module/index.ts";
import { PIXEL_CLASSES, type PixelClassifier, type TrainingPixels } from "../data/classifier.ts";
import { numberColumn, textColumn } from "../data/table.ts";
import { readClassifier, writeClassifier } from "../io/classifier-file.ts";
import { writeCsv } from "../io/tables/write-delimited.ts";

export const classifier = defineType<PixelClassifier, Pick<PixelClassifier, "channels">>({
  name: "classifier",
  summary: "Random forests that classify pixels: a .classifier file that train-pixels wrote.",
  sketch: ({ channels }) => ({ channels }),
  read: readClassifier,
  write: { ".classifier": writeClassifier },
});

function writeTrainingCsv({ x, y, classes }: TrainingPixels, path: string): void {
  const names = Array.from(classes, (classIndex) => PIXEL_CLASSES[classIndex]);
  const columns = [numberColumn("x", x), numberColumn("y", y), textColumn("class", names)];
  writeCsv({ rows: classes.length, columns }, path);
}

export const training = defineType<TrainingPixels>({
  name: "training",
  summary: "Pixels of known class, with their features.",
  write: { ".csv": writeTrainingCsv },
});
