import { symlinkSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { expect, test } from "vitest";
import { findProject } from "../../../modules/project/find-project.ts";
import { writeFixtureDirectory } from "../../support/image-fixtures.ts";
import { mapLabels } from "../masks/fixtures.ts";
import { CELL_MASK, createStackImage, PLANE_IMAGE, STACK_IMAGE } from "./fixtures.ts";

async function detectProject(stacks: string, planes: string, masks: string, texts = {}) {
  const toEntries = (names: string, value) => names.split(" ").flatMap((name) => (name ? [[name, value]] : []));
  const files = [...toEntries(stacks, STACK_IMAGE), ...toEntries(planes, PLANE_IMAGE), ...toEntries(masks, CELL_MASK)];
  const project = findProject(await writeFixtureDirectory({ ...Object.fromEntries(files), ...texts }));
  const toRelativePath = (path: string) => relative(project.directory, path).replaceAll(sep, "/");
  const rows = project.samples.map(({ name, image, channelFiles }) => {
    const maskPaths = project.segmentations.flatMap((segmentation) =>
      segmentation.masks.has(name) ? toRelativePath(segmentation.masks.get(name) as string) : [],
    );
    return [`${name}:`, channelFiles ? [...channelFiles.keys()].join("+") : toRelativePath(image), ...maskPaths].join(
      " ",
    );
  });
  return {
    ...project,
    rows,
    methods: project.segmentations.map(({ name }) => name),
    unmatchedPaths: project.unmatched.map(toRelativePath),
    unusedPaths: project.unused.map(toRelativePath),
  };
}

test.each([
  [
    "two directories",
    "images/a.tif images/b.tif",
    "",
    "masks/b.tif masks/a.tif",
    ["a: images/a.tif masks/a.tif", "b: images/b.tif masks/b.tif"],
  ],
  [
    "suffixes",
    "R1_full.ome.tiff R10_full.ome.tiff",
    "",
    "r1_cp_masks.tif R10_cp_masks.tif",
    ["R1: R1_full.ome.tiff r1_cp_masks.tif", "R10: R10_full.ome.tiff R10_cp_masks.tif"],
  ],
  [
    "one name inside another",
    "s_1.tif s_1_2.tif",
    "",
    "s_1_mask.tif s_1_2_mask.tif",
    ["s_1: s_1.tif s_1_mask.tif", "s_1_2: s_1_2.tif s_1_2_mask.tif"],
  ],
  [
    "one directory per sample",
    "a/slide.tif b/slide.tif",
    "",
    "a/mask.tif b/mask.tif",
    ["a: a/slide.tif a/mask.tif", "b: b/slide.tif b/mask.tif"],
  ],
  [
    "batches",
    "x/img/1.tif y/img/1.tif",
    "",
    "x/masks/1.tif y/masks/1.tif",
    ["x_1: x/img/1.tif x/masks/1.tif", "y_1: y/img/1.tif y/masks/1.tif"],
  ],
  [
    "masks without a mask token",
    "a.tif b.tif",
    "",
    "mine/a.tif mine/b.tif",
    ["a: a.tif mine/a.tif", "b: b.tif mine/b.tif"],
  ],
  [
    "directories of channels",
    "",
    "a/CD3.tif a/CD4.tif b/CD3.tif b/CD4.tif",
    "mine/a.tif mine/b.tif",
    ["a: a mine/a.tif", "b: b mine/b.tif"],
  ],
  ["a mask among the channels", "", "a/a_CD3.tif a/a_CD4.tif", "a/a_mask.tif", ["a: CD3+CD4 a/a_mask.tif"]],
  [
    "images of one channel",
    "",
    "images/a.tif images/b.tif",
    "masks/a.tif masks/b.tif",
    ["a: images/a.tif masks/a.tif", "b: images/b.tif masks/b.tif"],
  ],
  [
    "images of one channel beside their masks",
    "",
    "day1/a_dapi.tif day1/b_dapi.tif",
    "day1/a_mask.tif day1/b_mask.tif",
    ["a_dapi: day1/a_dapi.tif day1/a_mask.tif", "b_dapi: day1/b_dapi.tif day1/b_mask.tif"],
  ],
  [
    "channels of several samples in one directory",
    "",
    "E1_CD3.tif E1_CD4.tif E11_CD3.tif E11_CD4.tif",
    "E1_mask.tif E11_mask.tif",
    ["E1: CD3+CD4 E1_mask.tif", "E11: CD3+CD4 E11_mask.tif"],
  ],
  [
    "cycles",
    "",
    "R1/Cycle1/CD3.tif R1/Cycle2/CD4.tif R2/Cycle1/CD3.tif R2/Cycle2/CD4.tif",
    "R1/mask.tif R2_mask.tif",
    ["R1: CD3+CD4 R1/mask.tif", "R2: R2 R2_mask.tif"],
  ],
  [
    "an unnamed mask among the channels",
    "",
    "a/CD3.tif a/CD4.tif a/CD8.tif",
    "a/cells.tif",
    ["a: CD3+CD4+CD8 a/cells.tif"],
  ],
  ["one channel and a mask alone together", "", "dapi.tif", "objects.tif", ["dapi: dapi.tif objects.tif"]],
])("pairs by name: %s", async (_, stacks, planes, masks, rows) => {
  const project = await detectProject(stacks, planes, masks);
  expect([project.rows, project.unmatchedPaths, project.methods.length]).toEqual([rows, [], 1]);
});

/** Returns the image of each of `masks`, or "-" if it is unmatched, and the number of segmentations. */
async function findImagesOfMasks(images: string, masks: string): Promise<[string, number]> {
  const { rows, methods } = await detectProject(images, "", masks);
  const findImage = (mask: string) =>
    rows.map((row) => row.split(" ")).find((row) => row.includes(mask, 2))?.[1] ?? "-";
  return [masks.split(" ").map(findImage).join(" "), methods.length];
}

test.each([
  ["E34_imc.tiff G01_imc.tiff", "E34_mask.tiff G01_mask.tiff"],
  ["E34_imc.tiff", "E34_mask.tiff"],
  ["tonsil.tif", "objects.tif"],
  ["expr/reg001_expr.ome.tiff", "mask/reg001_mask.ome.tiff"],
  ["A1_imc.tif A11_imc.tif", "A1_objects.tif A11_objects.tif"],
  ["scan_1.tif scan_10.tif", "masks/objects_1.tif masks/objects_10.tif"],
  ["img001.tif img010.tif", "mask1.tif mask10.tif"],
  ["p1_imc_r1.tif p2_imc_r2.tif", "p1_r1_mask.tif p2_r2_mask.tif"],
  ["s0_a1_fullFiltered.tif s0_a2_fullFiltered.tif", "s0_a1_s2_Probabilities_mask.tif s0_a2_s2_Probabilities_mask.tif"],
  ["1.tif 2.tif 3.tif", "1_feature_1.tif 2_feature_1.tif 3_feature_1.tif"],
  ["1.tif 2.tif", "run_1/masks/1.tif run_1/masks/2.tif"],
  ["p1/left.tif p2/right.tif", "p1/first_mask.tif p2/second_mask.tif"],
  ["p1/left.tif p2/right.tif", "p1/out/cells.tif p2/out/cells.tif"],
])("pairs %s with %s in one segmentation", async (images, masks) => {
  expect(await findImagesOfMasks(images, masks)).toEqual([images, 1]);
});

test.each([
  ["1.tif", "10_mask.tif", "-"],
  ["A1_imc.tif", "A11_mask.tif", "-"],
  ["A1_imc.tif A2_imc.tif", "A11_mask.tif A2_mask.tif", "- A2_imc.tif"],
  ["slide1_A.tif slide1_B.tif", "slide2_A_mask.tif slide2_B_mask.tif", "- -"],
  ["tumor_1.tif tumor_2.tif", "normal_1_mask.tif normal_2_mask.tif tumor_1_mask.tif", "- - tumor_1.tif"],
  ["s_1_r_1_imc.tif s_1_r_2_imc.tif", "s_1_r_7_mask.tif s_2_r_1_mask.tif", "- -"],
  ["1.tif 2.tif", "ROI3_feature_1.tif", "-"],
  ["x/img/1.tif y/img/2.tif", "y/masks/1.tif", "-"],
  ["tonsil.tif", "liver_mask.tif spleen_mask.tif", "- -"],
  ["left.tif right.tif", "mask.tif", "-"],
])("does not guess the image in %s for %s", async (images, masks, expectedImages) => {
  expect((await findImagesOfMasks(images, masks))[0]).toBe(expectedImages);
});

test("the project's sample sheet overrides the detected pairs", async () => {
  const { rows, unmatchedPaths } = await detectProject("a.tif b.tif", "", "a_mask.tif x_mask.tif", {
    "samples.csv": "Sample ID,Image path,mask\none,a.tif,x_mask.tif\ntwo,b.tif,a_mask.tif\n",
  });
  expect([rows, unmatchedPaths]).toEqual([["one: a.tif x_mask.tif", "two: b.tif a_mask.tif"], []]);
});

test("a sheet without masks renames the samples, and a binary tissue mask is not a segmentation", async () => {
  const { rows, unusedPaths } = await detectProject("a.tif", "", "a_mask.tif", {
    "a_tissue_mask.tif": mapLabels(CELL_MASK, Math.sign),
    "samples.csv": "sample,image\none,a.tif\n",
  });
  expect([rows, unusedPaths]).toEqual([["one: a.tif a_mask.tif"], ["a_tissue_mask.tif"]]);
});

test("the plane named cells is selected in a mask with several planes", async () => {
  const { rows } = await detectProject("a.tif", "", "", { "a_mask.tif": createStackImage(["nuclei", "cells"]) });
  expect(rows).toEqual(["a: a.tif a_mask.tif#plane=2"]);
});

test("Cellpose's other outputs are masks unless it also saved a label image", async () => {
  const texts = { "a_seg.npy": "", "a_rois.zip": "", "b_seg.npy": "", "c_rois.zip": "" };
  const { rows, unusedPaths } = await detectProject("a.tif b.tif c.tif", "", "a_cp_masks.tif", texts);
  expect(rows).toEqual(["a: a.tif a_cp_masks.tif", "b: b.tif b_seg.npy", "c: c.tif c_rois.zip"]);
  expect(unusedPaths).toEqual(["a_rois.zip", "a_seg.npy"]);
});

test("a SpatialData store's images are paired with its labels", async () => {
  const groups = ["", "images/p8_image/", "images/p16_image/", "labels/p8_labels/", "labels/p16_labels/", "tables/t/"];
  const texts = Object.fromEntries(groups.map((group) => [`${group}.zgroup`, "{}"]));
  const { rows, tables } = await detectProject("", "", "", texts);
  expect(rows).toEqual(["p8: images/p8_image labels/p8_labels", "p16: images/p16_image labels/p16_labels"]);
  expect(tables).toEqual([expect.stringMatching(/tables.t$/)]);
});

test("lists unmatched files, and never pairs by order, by a part of a name or by chance", async () => {
  const { rows, unmatchedPaths } = await detectProject(
    "img/a_1.tif img/b.tif img/c.tif",
    "",
    "masks/a_1_2.tif masks/bb.tif masks/c.tif masks/c.tiff",
  );
  expect(rows).toEqual(["a_1: img/a_1.tif", "b: img/b.tif", "c: img/c.tif"]);
  expect(unmatchedPaths).toEqual(["masks/a_1_2.tif", "masks/bb.tif", "masks/c.tif", "masks/c.tiff"]);
  expect((await detectProject("img/a.tif", "", "masks/b.tif")).unmatchedPaths).toEqual(["masks/b.tif"]);
});

test("a single unnamed image matches every mask, and auxiliary outputs and results are listed as unused", async () => {
  const ignoredFiles =
    "a_probabilities.tif .hidden.tif results/masks/x.tif out/masks/x.tif segflow-set-aside/masks/x.tif";
  const { methods, unmatchedPaths, unusedPaths, samples } = await detectProject(
    "image.tif",
    ignoredFiles,
    "masks/one.tif masks/two.tif",
    {
      "results/report.html": "",
      "out/.segflow-manifest.json": "",
      "scan.czi": "",
    },
  );
  expect([methods, unmatchedPaths, samples.length]).toEqual([["one", "two"], [], 1]);
  expect(unusedPaths).toEqual(["a_probabilities.tif", "out", "results", "scan.czi"]);
});

test("a cyclic symbolic link is followed once", async () => {
  const directory = await writeFixtureDirectory({ "img/a.tif": STACK_IMAGE });
  symlinkSync(directory, join(directory, "img/again"), "junction");
  expect(findProject(directory).samples.map(({ name }) => name)).toEqual(["a"]);
});

test("steinbock: its stacks and not their copies, with the pixel size from its list", async () => {
  const texts = { "panel.csv": "", "images.csv": "image,width_px,acquisition_width_um\na.tiff,42,21\n" };
  const { rows, methods, pixelSize } = await detectProject(
    "img/a.tiff ome/a.ome.tiff",
    "",
    "masks/a.tiff masks_ilastik/a.tiff",
    texts,
  );
  expect([rows, methods]).toEqual([["a: img/a.tiff masks/a.tiff masks_ilastik/a.tiff"], ["masks", "ilastik"]]);
  expect(pixelSize?.micrometers).toBe(0.5);
});

test("MCMICRO: the cores of an array, and not the whole slide", async () => {
  const masks = [1, 12].flatMap((core) =>
    ["cell", "nuclei", "cyto"].map((part) => `segmentation/unmicst-${core}/${part}.ome.tif`),
  );
  const { rows, methods } = await detectProject(
    "registration/tma.ome.tif dearray/1.ome.tif dearray/12.ome.tif",
    "dearray/masks/1_mask.tif",
    masks.join(" "),
  );
  expect(methods).toEqual(["unmicst", "unmicst_nuclei"]);
  expect(rows[1]).toBe(`12: dearray/12.ome.tif ${masks[3]} ${masks[4]}`);
});

test("MCMICRO: the background-subtracted image, and the marker list with its channel count", async () => {
  const texts = { "markers.csv": "marker_name\nA\nB\nC\nD\n", "background/markers_bs.csv": "marker_name\nA\nB\nC\n" };
  const slides = "registration/s1.ome.tif background/s1_backsub.ome.tif";
  const mask = "segmentation/mesmer-s1_backsub/cell.tif";
  const slideProject = await detectProject(slides, "", mask, texts);
  expect(slideProject).toMatchObject({
    rows: [`s1: background/s1_backsub.ome.tif ${mask}`],
    methods: ["mesmer"],
    unusedPaths: ["registration/s1.ome.tif"],
  });
  const coreProject = await detectProject(`${slides} dearray/1.ome.tif`, "", "", texts);
  expect(coreProject.rows).toEqual(["1: dearray/1.ome.tif"]);
  for (const { panelFile } of [slideProject, coreProject]) expect(panelFile).toMatch(/markers_bs\.csv$/);
});

test("nf-core/mcmicro: cores with their cell masks, unless the cores' slide is unknown", async () => {
  const images =
    "registration/ashlar/T-01.ome.tif tma_dearray/1.tif tma_dearray/2.tif illumination_correction/T-ffp.tif";
  const masks = ["mccellpose/T-01_1_mask.ome.tif", "mccellpose/T-01_2_mask.ome.tif"].map(
    (name) => `segmentation/${name}`,
  );
  const allMasks = [...masks, "tma_dearray/masks/1_mask.tif"].join(" ");
  expect(await detectProject(images, "", allMasks)).toMatchObject({
    rows: [`1: tma_dearray/1.tif ${masks[0]}`, `2: tma_dearray/2.tif ${masks[1]}`],
    methods: ["mccellpose"],
  });
  const twoSlides = await detectProject(`${images} registration/ashlar/U.ome.tif`, "", allMasks);
  expect([twoSlides.methods, twoSlides.unmatchedPaths]).toEqual([[], masks]);
  const { rows } = await detectProject(
    "registration/ashlar/T.ome.tif backsub/T_backsub.ome.tif",
    "",
    "segmentation/m/mask_T.tif",
  );
  expect(rows).toEqual(["T: backsub/T_backsub.ome.tif segmentation/m/mask_T.tif"]);
});

test("ark-analysis: whole cells and nuclei", async () => {
  const masks = "segmentation/deepcell_output/fov0_whole_cell.tiff segmentation/deepcell_output/fov0_nuclear.tiff";
  const { methods, samples } = await detectProject(
    "segmentation/deepcell_input/fov0.tiff",
    "image_data/fov0/TIFs/CD3.tiff",
    masks,
  );
  expect([samples.map(({ name }) => name), methods]).toEqual([["fov0"], ["deepcell_nuclear", "deepcell"]]);
});

test("MIRIAM: each position's channels, stain, maps and mask", async () => {
  const planes = ["001", "011"].flatMap((position) => [
    `AFRemoved/BCAT_AFRemoved_spot_${position}.tif`,
    `RegisteredImages/S001/S001_spot_${position}_dapi.tif`,
  ]);
  const maps = { "SegQuant/ML/mem_011_stack_Probabilities.png": "", "SegQuant/ML/epi_002_stack_Probabilities.png": "" };
  const { rows, samples, unusedPaths } = await detectProject(
    "",
    planes.join(" "),
    "SegQuant/CellSegFinal/CellSegFinal_011.tif",
    maps,
  );
  expect(rows).toEqual(["spot_001: BCAT+DAPI", "spot_011: BCAT+DAPI SegQuant/CellSegFinal/CellSegFinal_011.tif"]);
  expect(samples[0].channelFiles?.get("DAPI")).toMatch(/spot_001_dapi/);
  expect([samples.map(({ files = {} }) => Object.keys(files)), unusedPaths]).toEqual([
    [[], ["mem"]],
    [Object.keys(maps)[1]],
  ]);
});
