// These constants of the run encoding must match modules/data/shapes.ts.
export const SHAPE_SIDE: usize = 128;
export const NEW_ROW_FLAG: usize = 128;
