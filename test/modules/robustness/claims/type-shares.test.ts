import { expect, test } from "vitest";
import { maskFromLabels } from "../../../../modules/data/mask-builder.ts";
import { writeFixtureDirectory } from "../../../support/image-fixtures.ts";
import { Project } from "../../../support/project.ts";
import { buildTiff } from "../../io/tiff/build-tiff.ts";

test("a robustness study whose panel has only a nuclear stain fails preflight validation", async () => {
  const project = Project.create("");
  const files = {
    "image.tif": buildTiff([{ width: 2, height: 1 }]),
    "mask.tif": maskFromLabels([1, 2], 2),
    "samples.csv": "sample,image,mask\na,image.tif,mask.tif\n",
    "panel.csv": "name,role\nDAPI,nuclear\n",
  };
  await writeFixtureDirectory(files, project.getPath(""));
  const param = [
    "samples=samples.csv",
    "panel=panel.csv",
    "f1=[80]",
    "replicates=4",
    "stability=false",
    "remedies=false",
  ];
  await expect(project.runAndCountTasks({ pipeline: "robustness", param })).rejects.toThrow(/cells have no markers/);
});
