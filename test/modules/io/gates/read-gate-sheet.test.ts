import { join } from "node:path";
import { expect, it } from "vitest";
import { apply } from "../../../../engine/run/apply.ts";
import { formatRule } from "../../../../modules/data/gates.ts";
import { readGates, writeGates } from "../../../../modules/io/gates/gates-file.ts";
import gmmGate from "../../../../modules/phenotype/gmm-gate.module.ts";
import { findLabelNodes } from "../../../../modules/phenotype/type-labels.ts";
import { createTempDirectory } from "../../../support/directories.ts";
import { createTable, toColumnArrays, writeTempFile } from "../../../support/tables.ts";
import { buildWorkbook } from "../../../support/workbook.ts";

const WORKFLOW = `,,CD45,CD68,CD163,CK
Immune,Macrophage,,anypos,anypos,neg
all,Immune,pos,,,
all,Tumour,allneg,anyneg,anyneg,allpos
`;
const parseGatesText = (text, name = "gates.csv") => readGates(writeTempFile(text, name));
const formatRules = ({ nodes }) =>
  nodes.slice(1).map((node) => `${nodes[node.parent].name} > ${node.name}: ${formatRule(node)}`);

it.each([
  ["CSV", WORKFLOW, "gates.csv"],
  [
    "Excel's CSV",
    `\ufeffMy gates;;;;;\r\n${WORKFLOW.replaceAll(",", ";").replaceAll("\n", "\r\n").replace("neg", "Neg ")}`,
    "g.CSV",
  ],
  [
    "a workbook",
    buildWorkbook({ a: WORKFLOW.split("\n").map((line) => line.split(",").map((text) => text || null)) }),
    "g.xlsx",
  ],
])("reads scimap's workflow from %s", async (_, contents, name) => {
  expect(formatRules(await parseGatesText(contents, name))).toEqual([
    "Unknown > Immune: CD45+",
    "Immune > Macrophage: CK- CD68+|CD163+",
    "Unknown > Tumour: CK+ CD45- CD68-|CD163-",
  ]);
});

// Every gate is log1p(6.39), except in sample 002, where every gate is log1p(53.6).
const GLOBAL_GATES = "markers,image\nCD45,2\nCD68,2\nCD163,2\nCK,2\n";
const SAMPLE_GATES = "markers,001,002\nCD45,2,4\nCD68,2,4\nCD163,2,4\nCK,2,4\n";
const cells = createTable({
  sample: ["001", "001", "001", "001", "001", "002", "002"],
  cell: [1, 2, 3, 4, 5, 1, 2],
  CD45: [7, 7, 7, 6, 6, 50, 60],
  CD68: [7, 6, 6, 7, 7, 50, 50],
  CD163: [6, 7, 6, 6, 7, 0, 0],
  CK: [0, 0, 0, 7, 7, 0, 0],
});
const assignCellTypes = async (gates, manual?, table = cells) =>
  toColumnArrays(
    (
      await apply(gmmGate, {
        cells: table,
        gates: await parseGatesText(gates),
        manual_gates: manual && (await parseGatesText(manual)),
      })
    ).labels,
  ).label;

it("requires only one anypos or anyneg condition, with manual gates in log1p units", async () => {
  const anyPositive = ",,CD45,CD68,CD163\nall,Immune,pos,,\nImmune,Macrophage,,anypos,anypos\n";
  const first = ["Macrophage", "Macrophage", "Immune", "Unknown", "Unknown"];
  expect(await assignCellTypes(anyPositive, GLOBAL_GATES)).toEqual([...first, "Macrophage", "Macrophage"]);
  expect(await assignCellTypes(anyPositive, SAMPLE_GATES)).toEqual([...first, "Unknown", "Immune"]);
  const anyNegative = await assignCellTypes(",,CD68,CD163\nall,A,anyneg,anyneg\n", GLOBAL_GATES);
  expect(anyNegative).toEqual(["A", "A", "A", "A", "Unknown", "A", "A"]);
});

const REPEATED_TYPES =
  ",,CD45,CD68,CK,CD163\nall,Immune,pos,,,\nall,Epi,,,pos,\nImmune,M,,pos,,\nEpi,M,,pos,,\nM,M2,,,,pos\n";
const REST_PARENTS =
  ",,CD45,CD68,CD163,CK\nAll,Immune,pos,,,\nImmune,M,,pos,,\nImmune-rest,N,,,pos,\nAll-rest,Epi,,,,pos\n";

it("gives a type under two parents one label, and the same subtypes under each", async () => {
  const [gates, manual_gates] = [await parseGatesText(REPEATED_TYPES), await parseGatesText(GLOBAL_GATES)];
  const { labels, types } = await apply(gmmGate, { cells, gates, manual_gates });
  expect(toColumnArrays(labels)).toMatchObject({
    label: ["M", "Immune", "Immune", "M", "M2", "M", "M"],
    path: ["Immune > M", "Immune", "Immune", "Epi > M", "Epi > M > M2", "Immune > M", "Immune > M"],
  });
  expect([...findLabelNodes(gates.nodes, labels)]).toEqual([2, 1, 1, 5, 6, 2, 2]);
  expect(toColumnArrays(types)).toMatchObject({
    type: ["Unknown", "Immune", "M", "M2", "Epi"],
    cells: [0, 5, 5, 1, 2],
  });
});

it("applies the types under X-rest to the cells of X that match none of its subtypes", async () => {
  expect(await assignCellTypes(REST_PARENTS, GLOBAL_GATES)).toEqual(["M", "N", "Immune", "Epi", "Epi", "M", "M"]);
});

it("takes the first row's parent as the root if no parent is named all", async () => {
  expect(formatRules(await parseGatesText(",,CD45\ncells,Immune,pos\n"))).toEqual(["Unknown > Immune: CD45+"]);
});

it("makes a type of each marker from manual gates alone", async () => {
  expect(await assignCellTypes("marker;gate\nCD45;4,0\nCK;2\n")).toEqual([
    "Unknown",
    "Unknown",
    "Unknown",
    "CK+",
    "CK+",
    "Unknown",
    "CD45+",
  ]);
});

it("writes both as YAML that reads back the same", async () => {
  const path = join(createTempDirectory(), "gates.yaml");
  for (const text of [WORKFLOW, REPEATED_TYPES, REST_PARENTS, GLOBAL_GATES, SAMPLE_GATES]) {
    const gates = await parseGatesText(text);
    await writeGates(gates, path);
    expect(await readGates(path)).toEqual(gates);
  }
  expect(formatRules(await parseGatesText("types: { M: CD68+ | CD163+ CK- }", "g.yaml"))).toEqual([
    "Unknown > M: CD68+|CD163+ CK-",
  ]);
});

it.each([
  [WORKFLOW.replace("anypos", "anypoz"), /gates\.csv:2 .*"anypoz" under CD68.*"anypos"/],
  [WORKFLOW.replace("Immune,Mac", "Imune,Mac"), /gates\.csv:2 .*"Imune".*"Immune"/],
  [WORKFLOW.replace("all,Immune", "Macrophage,Immune"), /cycle/],
  [`${WORKFLOW}all,Immune,neg,,,\n`, /gates\.csv:5 .*two types/],
  [`${WORKFLOW}all,Other,,,,\n`, /gates\.csv:5 .*no condition/],
  [`${WORKFLOW}all,Unknown,neg,,,\n`, /gates\.csv:5 .*"Unknown"/],
  [`${WORKFLOW}Imune-rest,Other,neg,,,\n`, /gates\.csv:5 .*"Imune".*"Immune"/],
  [`${WORKFLOW}Macrophage-rest,Immune,neg,,,\n`, /cycle/],
  ["markers,a\nCD3,2400\n", /gates\.csv:2 .*"2400".*log1p/],
  ["markers,a\nCD3,2\nCD3,3\n", /gates\.csv:3 .*twice/],
])("rejects %j", async (text, message) => {
  await expect(parseGatesText(text)).rejects.toThrow(message);
});

it("rejects YAML in a Windows code page, whose names would be garbled", async () => {
  await expect(parseGatesText(Buffer.from("types: { Müller: GFAP+ }", "latin1"), "g.yaml")).rejects.toThrow(
    /g\.yaml .*UTF-8/,
  );
});

it("never matches markers or samples by position", async () => {
  await expect(assignCellTypes(WORKFLOW.replace("CD163", "CD136"))).rejects.toThrow(/"CD136".*"CD163"/);
  await expect(assignCellTypes(WORKFLOW, GLOBAL_GATES.replace("CK", "ck"))).rejects.toThrow(/"ck".*"CK"/);
  await expect(assignCellTypes(WORKFLOW, SAMPLE_GATES.replace("002", "2"))).rejects.toThrow(
    /no threshold for sample "002"/,
  );
  await expect(assignCellTypes(WORKFLOW, WORKFLOW)).rejects.toThrow(/must define thresholds/);
});
