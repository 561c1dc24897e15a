import { benchmarkTableFormats } from "../tables.bench.ts";

export default () => benchmarkTableFormats(1_000_000, [".csv", ".parquet", ".h5ad"]);
