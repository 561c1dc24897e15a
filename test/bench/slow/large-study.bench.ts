import { benchmarkStudy } from "../study.bench.ts";
import { DEFAULT_DESIGN } from "../study-peer.ts";

export default () => benchmarkStudy(100_000, { ...DEFAULT_DESIGN, replicates: 1 }, 12);
