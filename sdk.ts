/**
 * The exports that a user module receives when it imports "segflow". This file is bundled into every user module, so it
 * must stay small.
 */
export * from "./engine/module/index.ts";
export { kMeans } from "./modules/cluster/kmeans/kmeans.ts";
export { nearestNeighbors } from "./modules/cluster/knn/knn.ts";
export type { Figure } from "./modules/data/figure.ts";
export type { Gates } from "./modules/data/gates.ts";
export type { Image, Pixels, Window } from "./modules/data/image.ts";
export { matchRows } from "./modules/data/join.ts";
export { cellAreas, labelsInWindow, type Mask } from "./modules/data/mask.ts";
export { MaskBuilder } from "./modules/data/mask-builder.ts";
export type { Neighbors } from "./modules/data/neighbors.ts";
export type { Panel } from "./modules/data/panel.ts";
export * from "./modules/data/table.ts";
export { imageFromPlanes, maskFromLabels } from "./modules/data/validated-constructors.ts";
export { openImage } from "./modules/io/open-image.ts";
export type { Matrix } from "./modules/numerics/matrix.ts";
export { Random, type Seed, seedParam } from "./modules/numerics/random.ts";
export { gates } from "./modules/ports/gates.type.ts";
export { image } from "./modules/ports/image.type.ts";
export { mask } from "./modules/ports/mask.type.ts";
export { neighbors } from "./modules/ports/neighbors.type.ts";
export { panel } from "./modules/ports/panel.type.ts";
export { strength } from "./modules/ports/strength.type.ts";
export { readTable, table } from "./modules/ports/table.type.ts";
