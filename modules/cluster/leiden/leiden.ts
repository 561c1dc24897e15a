import { defineJob, forEachChunk, type Parallel } from "../../../engine/module/index.ts";
import { gatherUint32 } from "../../numerics/gather.ts";
import { createSharedArray } from "../../numerics/memory.ts";
import { Random, type Seed } from "../../numerics/random.ts";
import { processQueueItems } from "../../numerics/thread-buffers.ts";
import { runLeiden } from "./iterations.ts";
import { renumberSets, renumberSetsBySize } from "./partition.ts";
import { LeidenPhases } from "./phases.ts";
import type { CellGraph, LeidenWorkspace } from "./workspace.ts";

interface LeidenSettings {
  readonly resolution: number;
  readonly iterations: number;
  readonly seed: Seed;
}

export interface Communities {
  /** Each cell's community index. Communities are numbered from 0 in order of decreasing size. */
  readonly labels: Uint32Array;
  readonly count: number;
  /** Modularity at the requested resolution. */
  readonly modularity: number;
}

interface LeidenRun extends LeidenSettings {
  readonly labels: Uint32Array;
  readonly modularity: Float64Array;
}

interface LeidenJobArgs {
  readonly workspace: LeidenWorkspace;
  readonly graph: CellGraph;
  readonly runs: readonly LeidenRun[];
  readonly nextItem: Int32Array;
}

const leidenJob = defineJob<LeidenJobArgs>("leiden", ({ workspace, graph, runs, nextItem }) => (threadIndex) => {
  const phases = new LeidenPhases(workspace.threadBuffers[threadIndex], workspace.edges);
  processQueueItems(nextItem, runs.length, (runIndex) => {
    const run = runs[runIndex];
    const { membership, modularity } = runLeiden(graph, phases, run.resolution, run.iterations, new Random(run.seed));
    gatherUint32(membership, workspace.nodeOfCell, run.labels);
    run.modularity[0] = modularity;
  });
});

/** Clusters `graph` once per element of `settings`, with the runs distributed over threads. */
export function findCommunities(
  workspace: LeidenWorkspace,
  graph: CellGraph,
  settings: readonly LeidenSettings[],
  parallel: Parallel,
): Communities[] {
  const runs = settings.map(({ resolution, iterations, seed }) => ({
    resolution,
    iterations,
    seed,
    labels: createSharedArray(Uint32Array, workspace.nodeOfCell.length),
    modularity: createSharedArray(Float64Array, 1),
  }));
  const nextItem = createSharedArray(Int32Array, 1);
  forEachChunk(
    parallel,
    leidenJob,
    { workspace, graph, runs, nextItem },
    Math.min(runs.length, workspace.threadBuffers.length),
  );
  return runs.map(({ labels, modularity }) => {
    const count = renumberSets(labels);
    renumberSetsBySize(labels, count);
    return { labels, count, modularity: modularity[0] };
  });
}
