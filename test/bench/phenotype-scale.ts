// Times `phenotype` on one thread, for a simulated cohort with 35 markers, centroids and staining gains.
// Usage: node test/bench/phenotype-scale.ts [CELL_COUNT]

import { numberColumn, textColumn } from "../../modules/data/table.ts";
import { Random } from "../../modules/numerics/random.ts";
import { computeAgreement, runPhenotype, sampleFluorescence } from "../modules/phenotype/tissue.ts";

const [SAMPLE_COUNT, MARKER_COUNT, TYPE_COUNT, GRID_WIDTH] = [50, 35, 12, 150];
const MAX_SECONDS_PER_MILLION = 60;
const cellCount = Number(process.argv[2] ?? 1_000_000);
const random = new Random("scale");
const createColumn = (getValue: (row: number) => number) => new Float64Array(cellCount).map((_, row) => getValue(row));
const samples = createColumn((row) => Math.floor((row * SAMPLE_COUNT) / cellCount));
const types = createColumn(() => random.uint32() % TYPE_COUNT);
const markers = Array.from({ length: MARKER_COUNT }, (_, marker) => {
  const gains = Array.from({ length: SAMPLE_COUNT }, () => Math.exp(0.5 * random.normal()));
  const values = createColumn(
    (row) => gains[samples[row]] * sampleFluorescence(marker % TYPE_COUNT === types[row], random),
  );
  return numberColumn(`M${marker}`, values, "marker");
});
const columns = [
  textColumn("sample", Array.from(samples, String), "key"),
  numberColumn(
    "cell",
    createColumn((row) => row),
    "key",
  ),
  numberColumn(
    "centroid_x",
    createColumn((row) => (row % GRID_WIDTH) + 0.2 * random.normal()),
    "geometry",
  ),
  numberColumn(
    "centroid_y",
    createColumn((row) => Math.floor(row / GRID_WIDTH) + 0.2 * random.normal()),
    "geometry",
  ),
  ...markers,
];
const rules = Object.fromEntries(Array.from({ length: TYPE_COUNT }, (_, type) => [`T${type}`, `M${type}+`]));

const start = process.cpuUsage();
const { labels } = await runPhenotype({ rows: cellCount, columns }, { types: rules });
const { user, system } = process.cpuUsage(start);
const seconds = (user + system) / 1e6;
const accuracy = computeAgreement(
  labels,
  Array.from(types, (type) => `T${type}`),
);
console.log(
  `${cellCount} cells: ${seconds.toFixed(1)} CPU seconds, accuracy ${accuracy.toFixed(4)}, peak memory ${(process.resourceUsage().maxRSS / 2 ** 20).toFixed(1)} GiB`,
);
if (seconds > MAX_SECONDS_PER_MILLION * Math.max(1, cellCount / 1e6) || accuracy < 0.99) process.exitCode = 1;
