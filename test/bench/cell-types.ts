// Scores `phenotype` against published types, simulated truth, planted gains and perturbed masks.
// Usage: SEGFLOW_DATA=DIRECTORY node test/bench/cell-types.ts [tnbc] [masks] [breast=CELL_TABLE]

import { join } from "node:path";
import { apply } from "../../engine/run/apply.ts";
import type { Gates } from "../../modules/data/gates.ts";
import type { Image } from "../../modules/data/image.ts";
import { matchRows } from "../../modules/data/join.ts";
import type { Mask } from "../../modules/data/mask.ts";
import type { Panel } from "../../modules/data/panel.ts";
import { keyedLike, type Table, tableRecords, takeRows, textColumn } from "../../modules/data/table.ts";
import { stackTables } from "../../modules/data/table-stack.ts";
import featurize from "../../modules/features/featurize.module.ts";
import { readGates } from "../../modules/io/gates/gates-file.ts";
import { openImage } from "../../modules/io/open-image.ts";
import { readPanel } from "../../modules/io/read-panel.ts";
import cellContacts from "../../modules/masks/cell-contacts.module.ts";
import checkMask from "../../modules/masks/check-mask.module.ts";
import { Random } from "../../modules/numerics/random.ts";
import { mean, quantile } from "../../modules/numerics/statistics.ts";
import calibrate from "../../modules/perturb/calibrate/calibrate.module.ts";
import perturb from "../../modules/perturb/warp/perturb.module.ts";
import gmmGate from "../../modules/phenotype/gmm-gate.module.ts";
import { MarkerLevels } from "../../modules/phenotype/model/marker-levels.ts";
import { THRESHOLD_LEVEL } from "../../modules/phenotype/model/marker-scale.ts";
import { TreeGates } from "../../modules/phenotype/model/tree-gates.ts";
import { TypeModel } from "../../modules/phenotype/model/type-model.ts";
import phenotype from "../../modules/phenotype/phenotype.module.ts";
import { readMask } from "../../modules/ports/mask.type.ts";
import { readTable } from "../../modules/ports/table.type.ts";
import simulatePatient from "../../modules/simulate/cohort/simulate-patient.module.ts";
import simulateTissue from "../../modules/simulate/simulate-tissue.module.ts";
import { applyRandomGains, computeAgreement, getTexts } from "../modules/phenotype/tissue.ts";
import { getDatasetPath, REPOSITORY_ROOT } from "../support/directories.ts";
import { createTablePart } from "../support/tables.ts";
import { readTnbcCohort, scoreTnbcLabels, selectHalf } from "../support/tnbc.ts";

interface TypingInputs {
  readonly cells: Table;
  readonly gates: Gates;
  readonly contacts?: Table;
}

interface ImagedSample {
  readonly name: string;
  readonly image: Image;
  readonly panel: Panel;
  readonly mask: Mask;
  readonly types?: Table;
}

const formatPercent = (fraction: number) => `${(100 * fraction).toFixed(1)}%`;
const computeShare = (labels: readonly string[], ...types: string[]) =>
  mean(labels.map((label) => Number(types.includes(label))));
const assignLabels = async (inputs: TypingInputs, otherArguments = {}) =>
  getTexts((await apply(phenotype, { ...inputs, ...otherArguments })).labels, "label");

function groupBySample(cells: Table, labels: readonly string[]) {
  const samples = getTexts(cells, "sample");
  return Map.groupBy(labels, (_, row) => samples[row]);
}

/** Prints the relative changes in shares under random gains, for types with 1% of all cells, or 30 cells of a sample. */
async function reportGains(name: string, inputs: TypingInputs, labels: string[]): Promise<void> {
  const stainedLabels = await assignLabels({ ...inputs, cells: applyRandomGains(inputs.cells, 1).cells });
  const types = [...new Set(labels)].filter((type) => computeShare(labels, type) >= 0.01);
  const computeChange = (before: string[], after: string[], type: string) =>
    Math.abs(computeShare(after, type) / computeShare(before, type) - 1);
  const stainedBySample = groupBySample(inputs.cells, stainedLabels);
  const sampleChanges = [...groupBySample(inputs.cells, labels)].flatMap(([sample, before]) =>
    types
      .filter((type) => computeShare(before, type) * before.length >= 30)
      .map((type) => computeChange(before, stainedBySample.get(sample) as string[], type)),
  );
  const largestChange = Math.max(...types.map((type) => computeChange(labels, stainedLabels, type)));
  const quantiles = [0.5, 0.9, 1].map((probability) => formatPercent(quantile(sampleChanges, probability)));
  console.log(
    `${name}, gains: cohort shares move by at most ${formatPercent(largestChange)}; samples' by ${quantiles.join(", ")} (median, 90th percentile, maximum)`,
  );
}

async function reportTnbc(): Promise<void> {
  const { cells: allCells, gates } = await readTnbcCohort();
  const tables = { "first half": selectHalf(allCells, 0), "second half": selectHalf(allCells, 1), all: allCells };
  for (const [name, cells] of Object.entries(tables)) {
    const labels = await assignLabels({ cells, gates });
    console.log(`TNBC, ${name}:`, scoreTnbcLabels(cells, labels));
    if (name !== "second half") continue;
    await reportGains(`TNBC, ${name}`, { cells, gates }, labels);
    for (const seed of [1, 2, 3]) {
      const random = new Random(seed);
      const rows = new Set<number>();
      while (rows.size < 300) rows.add(random.uint32() % cells.rows);
      const selected = takeRows(cells, [...rows]);
      const examples = keyedLike(selected, [textColumn("label", getTexts(selected, "expected"))]);
      console.log(
        `TNBC, ${name}, 300 examples:`,
        scoreTnbcLabels(cells, await assignLabels({ cells, gates }, { examples })),
      );
    }
  }
}

function computeSpearmanCorrelation(first: number[], second: number[]): number {
  const [x, y] = [first, second].map((values) =>
    values.map((value) => mean(values.map((other) => Math.sign(value - other)))),
  );
  const computeMoment = (a: number[], b: number[]) => mean(a.map((value, index) => value * b[index]));
  return computeMoment(x, y) / Math.sqrt(computeMoment(x, x) * computeMoment(y, y));
}

/** `path` is the table of all fields' cells, which `segment` and `featurize` make. */
async function reportBreast(path: string): Promise<void> {
  const allCells = await readTable(path);
  const gates = await readGates(getDatasetPath("mibi-breast-cohort/gates.yaml"));
  const published = tableRecords(await readTable(getDatasetPath("mibi-breast-cohort/published.csv")));
  const lineages = {
    immune: ["Immune", "B cell", "T cell", "Macrophage", "Mast cell"],
    tumor: ["Tumour"],
    myoep: ["Myoepithelial"],
  };
  const tables = { "first half": selectHalf(allCells, 0), "second half": selectHalf(allCells, 1), all: allCells };
  for (const [name, cells] of Object.entries(tables)) {
    const labels = await assignLabels({ cells, gates });
    const labelsBySample = groupBySample(cells, labels);
    const fields = published.filter(({ sample }) => labelsBySample.has(String(sample)));
    const correlations = Object.entries(lineages).map(([lineage, types]) => {
      const shares = fields.map(({ sample }) => computeShare(labelsBySample.get(String(sample)) as string[], ...types));
      const expected = fields.map((field) => Number(field[`Total_${lineage}_cells`]) / Number(field.Total_cells));
      return `${lineage} ${computeSpearmanCorrelation(shares, expected).toFixed(2)}`;
    });
    console.log(`Breast, ${name}: Spearman ${correlations.join(", ")}`);
    if (name === "all") await reportGains("Breast", { cells, gates }, labels);
  }
}

const stackSamples = (samples: readonly ImagedSample[], tables: Table[]) =>
  stackTables(tables.map((table, index) => createTablePart(table, [["sample", samples[index].name]])));

async function measureSamples(samples: readonly ImagedSample[], gates: Gates): Promise<TypingInputs> {
  const cells = await Array.fromAsync(
    samples,
    async ({ image, panel, mask }) => (await apply(featurize, { image, panel, mask })).cells,
  );
  const contacts = await Array.fromAsync(samples, async ({ mask }) => (await apply(cellContacts, { mask })).contacts);
  return { cells: await stackSamples(samples, cells), contacts: await stackSamples(samples, contacts), gates };
}

/** Prints the labels that masks perturbed to F1 80 change, and the accuracy on both masks if the truth is known. */
async function reportMasks(name: string, samples: ImagedSample[], treeName: string): Promise<TypingInputs> {
  const gates = await readGates(join(REPOSITORY_ROOT, `configs/gates/${treeName}.yaml`));
  const { strength } = await apply(calibrate, { mask: samples[0].mask, f1: 80 });
  const perturbedSamples = await Array.fromAsync(samples, async (sample) => ({
    ...sample,
    mask: (await apply(perturb, { mask: sample.mask, strength, seed: 7 })).mask,
  }));
  const sides = [await measureSamples(samples, gates), await measureSamples(perturbedSamples, gates)];
  const truth =
    samples[0].types &&
    (await stackSamples(
      samples,
      samples.map(({ types }) => types as Table),
    ));
  const compareLabels = (first: Table, second: Table) => {
    const { left, right } = matchRows(first, second);
    return computeAgreement(getTexts(takeRows(first, left), "label"), getTexts(takeRows(second, right), "label"));
  };
  const methods = {
    "gmm-gate": ({ cells }: TypingInputs) => apply(gmmGate, { cells, gates }),
    "phenotype without spillover": (inputs: TypingInputs) => apply(phenotype, { ...inputs, spillover: false }),
    phenotype: (inputs: TypingInputs) => apply(phenotype, inputs),
  };
  for (const [method, run] of Object.entries(methods)) {
    const labels = await Array.fromAsync(sides, async (side) => (await run(side)).labels);
    const accuracy = truth
      ? `, accuracy ${labels.map((table) => formatPercent(compareLabels(table, truth))).join(" and ")}`
      : "";
    console.log(`${name}, ${method}: ${formatPercent(1 - compareLabels(labels[0], labels[1]))} changed${accuracy}`);
  }
  if (samples.length > 1) await reportGains(name, sides[0], await assignLabels(sides[0]));
  return sides[0];
}

/** Prints the share of cells that are positive for both markers of a pair, among those positive for either. */
function reportImpossiblePairs({ cells, gates, contacts }: TypingInputs): void {
  for (const spillover of [false, true]) {
    const { markers, levels } = new TypeModel(new TreeGates(new MarkerLevels(cells), gates), { contacts, spillover })
      .features;
    const shares = [
      ["CD3", "CD20"],
      ["CD3", "CD68"],
      ["CD20", "CD68"],
    ].map((pair) => {
      const [first, second] = pair.map((marker) => levels[markers.indexOf(marker)]);
      const countCells = (combine: typeof Math.min) =>
        first.filter((level, row) => combine(level, second[row]) > THRESHOLD_LEVEL).length;
      return `${pair.join(" and ")} ${formatPercent(countCells(Math.min) / countCells(Math.max))}`;
    });
    console.log(`Spleen, impossible pairs ${spillover ? "with" : "without"} the correction: ${shares.join(", ")}`);
  }
}

async function reportAllMasks(): Promise<void> {
  const patients = await Array.fromAsync("ABCDEFGH", async (name, index) => ({
    name,
    ...(await apply(simulatePatient, { patient: name, cd8_factor: index < 4 ? 3 : 1 })),
  }));
  await reportMasks("Simulated cohort", patients, "cohort");
  await reportMasks("Simulated liver", [{ name: "liver", ...(await apply(simulateTissue, { seed: 2 })) }], "liver");
  const getPath = (path: unknown) => getDatasetPath(`imc-spleen/${path}`);
  const panel = await readPanel(getPath("panel.csv"));
  const regions = await Array.fromAsync(tableRecords(await readTable(getPath("samples.csv"))), async (row) => {
    const image = await openImage(getPath(row.image));
    const { mask } = await apply(checkMask, { mask: readMask(getPath(row.mask)), image });
    return { name: String(row.sample), image, panel, mask };
  });
  reportImpossiblePairs(await reportMasks("Spleen", regions, "spleen"));
}

for (const argument of process.argv.slice(2)) {
  if (argument === "tnbc") await reportTnbc();
  else if (argument === "masks") await reportAllMasks();
  else if (argument.startsWith("breast=")) await reportBreast(argument.slice("breast=".length));
  else throw new Error(`Unknown argument "${argument}". Use tnbc, masks or breast=CELL_TABLE.`);
}
