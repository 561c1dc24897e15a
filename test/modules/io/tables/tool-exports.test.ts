import { describe, expect, it } from "vitest";
import { columnNamed, markerMatrix, numbersNamed, type Table } from "../../../../modules/data/table.ts";
import { readDelimitedTable } from "../../../../modules/io/tables/read-delimited.ts";
import { listTableNotes } from "../../../../modules/io/tables/table-notes.ts";
import { formatCsv } from "../../../../modules/io/tables/write-delimited.ts";
import { Random } from "../../../../modules/numerics/random.ts";
import { listColumnRoles, toColumnArrays, writeTempFile } from "../../../support/tables.ts";

const ROW_COUNT = 60;
let random: Random;
const GENERATORS: Record<string, (row: number) => number | string> = {
  float: () => random.uniform(1, 99).toFixed(3),
  signed: () => random.uniform(-2, 2).toFixed(3),
  integer: () => random.below(900),
  count: () => random.below(4) * random.below(5),
  rare: (row) => Number(row === 7),
  zero: () => 0,
  call: () => random.below(2),
  code: () => 1 + random.below(4),
  id: (row) => row + 1,
  restart: (row) => (row % 30) + 1,
  half: (row) => 1 + Math.floor(row / 30),
  text: (row) => (row < 30 ? "a" : "b"),
  percent: () => `${random.below(99)}.5 %`,
};

/** Reads a table whose columns are given as `NAME|NAME=GENERATOR|...`. The default generator is `float`. */
function readColumns(specification: string, formatName = (name: string) => name): Table {
  random = new Random(1);
  const columns = specification.split("|").map((column) => column.split("="));
  const rows = Array.from({ length: ROW_COUNT }, (_, row) =>
    columns.map(([, generator = "float"]) => GENERATORS[generator](row)),
  );
  const lines = [columns.map(([name]) => formatName(name)), ...rows].map((fields) => fields.join("\t"));
  return readDelimitedTable(writeTempFile(lines.join("\n"), "cells.tsv"));
}

const getSourceName = ({ name, sourceName = name }: Table["columns"][number]) => sourceName;
const listMarkers = ({ columns }: Table) => columns.filter(({ role }) => role === "marker");
const listMarkerNames = (table: Table) => listMarkers(table).map(({ name }) => name);
const listAmbiguousNames = ({ columns }: Table) => columns.flatMap(({ name, ambiguity }) => (ambiguity ? name : []));
const INFORM_UNIT = "(Normalized Counts, Total Weighting)";

/** Each layout's two markers, the columns that must not be used, and the sources of sample, cell and centroid_x. */
const LAYOUTS = {
  "QuPath's cell detection": [
    "Cell: CD3 mean|Cell: CD20 (Opal 520) mean",
    "Image=text|Centroid X µm|Centroid Y µm|Nucleus: Area|Nucleus: Max caliper|Nucleus: CD3 mean|Nucleus: CD3 sum|" +
      "Nucleus: CD3 range|Cell: CD3 std dev|Cell: Area|Cytoplasm: CD3 max|Nucleus/Cell area ratio|" +
      "Smoothed: 25 µm: Cell: CD3 mean|Delaunay: Num neighbors=code|Distance to annotation Tumor µm|" +
      "ROI: 2.00 µm per pixel: CD3: Mean|Cluster mean: Cell: CD3 mean",
    ["Image", "cell", "Centroid X µm"],
  ],
  "QuPath with the channel first": [
    "CD3: Cell: Mean|CD20: Cell: Mean",
    "Image=text|Centroid X px|Centroid Y px|CD3: Cell: Median|CD3: Membrane: Mean|CD20: Cell: Std.Dev.|" +
      "CD20: Cell: Variance|Detection probability|Cell: Length µm|Cell: Max diameter µm",
    ["Image", "cell", "Centroid X px"],
  ],
  HALO: [
    "CD3 Cell Intensity|CD20 Cell Intensity",
    "Image Location=text|Object Id=restart|XMin=integer|XMax=integer|YMin=integer|YMax=integer|CD3+ CD20-=call|CD3=call|" +
      "T helper=zero|CD3 Positive Classification=code|CD3 Positive Nucleus Classification=call|CD3 Nucleus Intensity|" +
      "CD3 % Nucleus Completeness|CD20 Cytoplasm Intensity|Cell Area (µm²)|Nucleus Perimeter (µm)|Nucleus Roundness",
    ["Image Location", "Object Id", "centroid_x"],
  ],
  inForm: [
    `Entire Cell CD3 (Opal 520) Mean ${INFORM_UNIT}|Entire Cell CD20 Mean ${INFORM_UNIT}`,
    "Sample Name=text|Cell ID=restart|Cell X Position=integer|Cell Y Position=integer|Category Region ID=code|" +
      `Nucleus Area (percent)=percent|Nucleus Axis Ratio|Nucleus CD3 (Opal 520) Mean ${INFORM_UNIT}|TMA Row=code|` +
      `Entire Cell CD20 Total ${INFORM_UNIT}|Entire Cell CD20 Std Dev ${INFORM_UNIT}|` +
      `Entire Cell Autofluorescence Mean ${INFORM_UNIT}|Confidence=percent`,
    ["Sample Name", "Cell ID", "Cell X Position"],
  ],
  CellProfiler: [
    "Intensity_MeanIntensity_CD3|Intensity_MeanIntensity_CD20",
    "ImageNumber=half|ObjectNumber=restart|AreaShape_Area=integer|AreaShape_Center_X|AreaShape_Zernike_0_0|" +
      "Intensity_MeanIntensityEdge_CD3|Intensity_IntegratedIntensity_CD3|Intensity_MassDisplacement_CD20|" +
      "Location_Center_X|Location_Center_Y|Location_MaxIntensity_X_CD3|Texture_Contrast_CD3_3_00_256|" +
      "Mean_Spots_Intensity_MeanIntensity_CD3|Neighbors_PercentTouching_5|Parent_Nuclei=restart|Metadata_Well=code",
    ["ImageNumber", "ObjectNumber", "Location_Center_X"],
  ],
  "CODEX Processor": [
    "cyc002_ch002:CD3|CD20 - B cells:Cyc_2_ch_3",
    "cell_id:cell_id=restart|region:region=half|tile_num:tile_num=code|x:x=integer|y:y=integer|z:z=code|" +
      "x_tile:x_tile=integer|size:size=integer|tsne_x:tsne_x|homogeneity:homogeneity|cyc001_ch002:Blank",
    ["region:region", "cell_id:cell_id", "x:x"],
  ],
  CosMx: [
    "Mean.CD3|Mean.CD20",
    "fov=half|cell_ID=restart|Area=integer|AspectRatio|CenterX_local_px|CenterY_local_px|CenterX_global_px|" +
      "CenterY_global_px|Width=integer|Height=integer|Max.CD3|Max.CD20|NucArea|SplitRatioToLocal|nCount_RNA=integer",
    ["fov", "cell_ID", "CenterX_global_px"],
  ],
  MACSima: [
    "CD3 Cell Intensity Average|CD20 Cell Exp",
    "Cell Id=id|Cell Center X|Cell Center Y|Nucleus Size|CD3 Cell Exp|CD3 Nucleus Intensity Average",
    [undefined, "Cell Id", "Cell Center X"],
  ],
  "MCMICRO with several masks": [
    "CD3_cellMask|CD20_cellMask",
    "CellID=id|CD3_nucleiMask|CD20_nucleiMask|X_position|Y_position|Area=integer",
    [undefined, "CellID", "X_position"],
  ],
} as const;

describe.each(Object.entries(LAYOUTS))("%s", (_, [markers, others, sources]) => {
  it.each([
    ["as exported", (name: string) => name],
    ["with R's names", (name: string) => name.replace(/[^\p{L}\d_]/gu, ".").replace("CD3..CD20.", "T")],
  ])("has one intensity for each marker %s", (_, formatName) => {
    const table = readColumns(`${others}|${markers}`, formatName);
    expect(listMarkerNames(table)).toEqual(["CD3", "CD20"]);
    expect(listMarkers(table).map(getSourceName)).toEqual(markers.split("|").map(formatName));
    expect(listAmbiguousNames(table)).toEqual([]);
    const findSource = (name: string) => table.columns.filter((column) => column.name === name).map(getSourceName)[0];
    expect(["sample", "cell", "centroid_x"].map(findSource)).toEqual(sources.map((name) => name && formatName(name)));
  });

  it("keeps its markers when segflow writes it as CSV", () => {
    const table = readDelimitedTable(writeTempFile(formatCsv(readColumns(`${others}|${markers}`))));
    expect([listMarkerNames(table), listAmbiguousNames(table)]).toEqual([["CD3", "CD20"], []]);
  });
});

describe("plain names", () => {
  it.each(["float", "signed", "integer", "count"])("are markers in any spelling, with %s values", (generator) => {
    const names = (
      "CD45RO|H3|X191Ir|IDO1|ID2|XBP1|YAP|pS6|CellMask|AREG|HLA Class 1|CollagenTypeI|Granzyme M|Total ERK|MAX|Cyt_c|" +
      "gH2A.X|Membrane|Vimentin|Mast cell tryptase|N-cadherin|Y|CD8_counts|Tissue factor"
    ).split("|");
    const table = readColumns(`cell=id|${names.map((name) => `${name}=${generator}`).join("|")}`);
    expect(listMarkerNames(table)).toEqual(names);
  });

  it("are not markers if they are metadata, row numbers, calls or constant in each sample", () => {
    const table = readColumns(
      "imageid=text|X=id|V1=id|CD3|Slide=code|Age=code|tumor=call|CD3_pos=call|CD3+=call|weight=half|init_cluster=code|" +
        "UMAP1=signed|PC1=signed|dist_to_vessel|CD3_norm|log_CD3|Cell X Position=integer|CD20=zero",
    );
    expect([listMarkerNames(table), listAmbiguousNames(table)]).toEqual([["CD3", "CD20"], []]);
  });

  it("include rare targets among counts, but not calls or negative controls", () => {
    const table = readColumns("fov=half|cell_ID=restart|Actb=count|Foxp3=rare|Xist=rare|tumor=call|NegPrb1=rare");
    expect([listMarkerNames(table), listAmbiguousNames(table)]).toEqual([["Actb", "Foxp3", "Xist"], []]);
  });

  it("are markers whatever their values in a table that segflow measured", () => {
    const table = readColumns(
      "cell=id|CD3|FoxP3=call|Blank|area|centroid_x|centroid_y|major_axis|minor_axis|eccentricity|my_result",
    );
    expect(listMarkerNames(table)).toEqual(["CD3", "FoxP3", "Blank"]);
  });

  it("are kept in a table of results", () => {
    const { columns } = readColumns("cluster=id|mean_CD3|mean_CD20");
    expect(columns.map(({ name }) => name)).toEqual(["cell", "cluster", "mean_CD3", "mean_CD20"]);
  });
});

it.each([
  ["CD3_raw|CD3_scaled|CD20_scaled", ["CD3_raw", "CD3_scaled"]],
  ["CD3|CD20|km=code", ["km"]],
  ["CD3|CD20|foo=integer|OS=integer|CD8=integer", ["foo", "OS"]],
  ["CD3|CD20|FOXP3=call", ["FOXP3"]],
  ["CD3_mean|CD20_mean|Vimentin", ["Vimentin"]],
  [
    "CD3 Nucleus Intensity|CD3 Cytoplasm Intensity|CD20 Cell Intensity",
    ["CD3 Nucleus Intensity", "CD3 Cytoplasm Intensity"],
  ],
  ["Cell: CD3: Mean|Cell: CD20: Max", ["Cell: CD20: Max"]],
  ["CellID=id|DAPI|X_centroid|Y_centroid|CD3", ["CD3"]],
  [
    "Intensity_MeanIntensity_Full_c1|Intensity_MeanIntensity_Filtered_c1",
    ["Intensity_MeanIntensity_Full_c1", "Intensity_MeanIntensity_Filtered_c1"],
  ],
])("stops and names the setting when %s leaves doubt", (specification, expected) => {
  const table = readColumns(specification);
  expect(listAmbiguousNames(table)).toEqual(expected);
  expect(() => markerMatrix(table)).toThrow(new RegExp(`"${expected[0]}".*--param markers=`, "s"));
});

describe("keys", () => {
  it("include the field within which ids restart", () => {
    const table = readColumns("Sample Name=zero|Annotation ID=text|Cell ID=restart|CD3");
    expect(listColumnRoles(table)).toEqual(["sample:key", "cell:key", "Annotation ID:key", "CD3:marker"]);
  });

  it.each([
    ["fov,cell_ID,CD3\n1,0,1\n1,1,5\n2,0,9\n2,1,6", [5, 6]],
    ["FOV,CELL_ID,CD3\n1,0,90\n1,1,5", [5]],
    ["fov,cell_id,CD3\n1,0,1\n1,1,5", [1, 5]],
    ["Image Location,Object Id,CD3\na,0,90\na,1,5", [90, 5]],
  ])("exclude id 0 only if it is CosMx's background: %j", (text, expected) => {
    expect(toColumnArrays(readDelimitedTable(writeTempFile(text))).CD3).toEqual(expected);
  });
});

describe("geometry", () => {
  const listUnits = (table: Table) => ["centroid_x", "area"].map((name) => columnNamed(table, name).unit);

  it.each([
    ["Centroid X µm|Centroid Y µm|Cell: Area", ["µm", "µm"]],
    ["Centroid.X.Âµm|Centroid.Y.Âµm|Cell..Area.µm.2", ["µm", "µm"]],
    ["XMin|XMax|YMin|YMax|Cell Area (µm²)", [undefined, "µm"]],
    ["Cell X Position|Cell Y Position|Entire Cell Area (square microns)", ["µm", "µm"]],
    ["Cell X Position|Cell Y Position|Entire Cell Area (pixels)", [undefined, undefined]],
    ["CenterX_global_px|CenterY_global_px|Area.um2|Area", [undefined, undefined]],
    ["x_centroid|y_centroid|control_codeword_counts=count|cell_area", ["µm", "µm"]],
  ])("has its units in %s, and keeps them in CSV", (specification, expected) => {
    const table = readColumns(specification);
    expect(listUnits(table)).toEqual(expected);
    expect(listUnits(readDelimitedTable(writeTempFile(formatCsv(table))))).toEqual(expected);
  });

  it("has the center of a bounding box, and the last two axes of a 3D centroid", () => {
    const getCentroid = (text: string) =>
      ["centroid_x", "centroid_y"].map((name) => numbersNamed(readDelimitedTable(writeTempFile(text)), name)[0]);
    expect(getCentroid("XMin,XMax,YMin,YMax\n2,5,10,20")).toEqual([3.5, 15]);
    expect(getCentroid("centroid-0,centroid-1,centroid-2\n1,2,3")).toEqual([3, 2]);
  });
});

it("lists the markers, their sources and the other columns, except for a table of labels", () => {
  expect(
    listTableNotes(readColumns("Image=text|Centroid X µm|Cell: CD3: Mean|Cell: CD8: Mean|Cell: CD3: Max")),
  ).toEqual([
    'Detected markers (2): CD3, CD8, from "Cell: NAME: Mean".',
    "Not markers (2): centroid_x, Cell: CD3: Max.",
    'sample is "Image", centroid_x is "Centroid X µm" in µm.',
  ]);
  expect(listTableNotes(readColumns("cell=id|label=code"))).toEqual([]);
});
