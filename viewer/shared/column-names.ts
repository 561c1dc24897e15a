/** The names of the per-cell columns that both the server and the page refer to. */
export const COLUMN_NAMES = {
  id: "cell",
  x: "centroid_x",
  y: "centroid_y",
  type: "Cell type",
  typeChange: "Change of type",
} as const;
