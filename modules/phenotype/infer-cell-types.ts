import { normalizeMarkerName } from "../data/channel-roles.ts";

export interface InferredCellType {
  readonly name: string;
  readonly marker: string;
  readonly negativeMarkers: readonly string[];
  readonly parent?: string;
}

/** Known cell types, each with its markers in order of preference and the types whose markers must be negative. */
const LINEAGES: readonly { name: string; markers: string[]; excludedTypes?: string[]; parent?: string }[] = [
  { name: "T cell", markers: ["cd3", "cd3e", "cd3d"] },
  { name: "B cell", markers: ["cd20", "cd19", "cd79a", "pax5"], excludedTypes: ["T cell"] },
  { name: "Macrophage", markers: ["cd68", "cd163", "f480", "iba1"], excludedTypes: ["T cell", "B cell"] },
  { name: "CD8 T", markers: ["cd8", "cd8a"], excludedTypes: ["CD4 T"], parent: "T cell" },
  { name: "CD4 T", markers: ["cd4"], excludedTypes: ["CD8 T"], parent: "T cell" },
  {
    name: "Epithelial",
    markers: ["panck", "pancytokeratin", "pankeratin", "cytokeratin", "keratin", "epcam", "ecad", "ecadherin"],
    excludedTypes: ["T cell"],
  },
  { name: "Neutrophil", markers: ["cd66b", "mpo", "elane", "ly6g", "cd15"], excludedTypes: ["T cell", "Macrophage"] },
  { name: "Endothelial", markers: ["cd31", "pecam1"], excludedTypes: ["T cell", "B cell", "Macrophage"] },
  {
    name: "Stromal",
    markers: ["sma", "asma", "alphasma", "acta2"],
    excludedTypes: ["T cell", "B cell", "Macrophage", "Endothelial"],
  },
];

const MIN_TOP_LEVEL_TYPES = 2;

/**
 * Infers cell types from well-known lineage markers. If there are fewer than `MIN_TOP_LEVEL_TYPES` top-level types, the
 * first unused markers each define an additional type.
 */
export function inferCellTypes(markers: readonly string[]): InferredCellType[] {
  const normalizedNames = markers.map(normalizeMarkerName);
  const markerByType = new Map<string, string>();
  for (const { name, markers: aliases } of LINEAGES) {
    const matchedAlias = aliases.find((alias) => normalizedNames.includes(alias));
    if (matchedAlias) markerByType.set(name, markers[normalizedNames.indexOf(matchedAlias)]);
  }
  const types = LINEAGES.flatMap(({ name, excludedTypes = [], parent }): InferredCellType[] => {
    const marker = markerByType.get(name);
    const negativeMarkers = excludedTypes.flatMap((other) => markerByType.get(other) ?? []);
    return marker
      ? [{ name, marker, negativeMarkers, parent: parent && markerByType.has(parent) ? parent : undefined }]
      : [];
  });
  const missingTypeCount = Math.max(MIN_TOP_LEVEL_TYPES - types.filter(({ parent }) => !parent).length, 0);
  const unusedMarkers = markers
    .filter((marker) => !types.some((type) => type.marker === marker))
    .slice(0, missingTypeCount);
  return [
    ...types,
    ...unusedMarkers.map((marker): InferredCellType => ({ name: `${marker} positive`, marker, negativeMarkers: [] })),
  ];
}
