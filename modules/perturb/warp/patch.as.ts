// These constants are the byte offsets of the 32-bit fields of a patch record. The first six fields are set in
// TypeScript, and the others by the warp kernel.
export const PATCH_X_OFFSET = 0;
export const PATCH_Y_OFFSET = 4;
export const PATCH_WIDTH_OFFSET = 8;
export const PATCH_HEIGHT_OFFSET = 12;
/** Byte offset of the field that stores the index of the patch's first row in the source bitmap. */
export const SOURCE_ROW_OFFSET = 16;
/** Byte offset of the field that stores the index of the patch's first row in the warped bitmap. */
export const WARPED_ROW_OFFSET = 20;
export const WARPED_Y_OFFSET = 24;
export const WARPED_HEIGHT_OFFSET = 28;
export const WARPED_X_OFFSET = 32;
export const WARPED_WIDTH_OFFSET = 36;
/**
 * Byte offset of the depth key, whose low bits are the cell's index plus 1 and whose high bits are random. A pixel that
 * several cells cover is assigned to the cell with the highest key.
 */
export const DEPTH_KEY_OFFSET = 40;
export const PATCH_BYTES = 44;
/**
 * The bit that is set in the depth key of a cell's body but not of its halo, so that every body takes precedence over
 * every halo in the depth test.
 */
export const BODY_FLAG: u32 = 1 << 31;

/**
 * The column stride of a warped patch's blocks. A block has 64 columns, stored as one 64-bit word per row. Adjacent
 * blocks overlap by 8 columns, so every placement of a 9 by 9 structuring element is inside one block, and opening each
 * block separately is exact.
 */
export const BLOCK_STRIDE = 56;

export function countBlocks(width: i32): i32 {
  return max(1, (width - 9) / BLOCK_STRIDE + 1);
}
