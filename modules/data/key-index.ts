import type { Column, NumberColumn } from "./table.ts";

/** A key column as numbers that are equal if and only if the column's values are equal. */
export type KeyCodes = Float64Array | Uint32Array;

export const getKeyCodes = (column: Column): KeyCodes => ("values" in column ? column.values : column.codes);

function hashKey(keys: readonly KeyCodes[], row: number): number {
  let hash = 0;
  for (const key of keys) {
    // The term that is multiplied by 2^20 distinguishes fractional keys, such as the values of a resolution axis.
    hash = Math.imul(hash ^ key[row] ^ (key[row] * 2 ** 20), 0x9e3779b1);
    hash ^= hash >>> 15;
  }
  return Math.imul(hash, 0x85ebca6b);
}

function isSameKey(keys: readonly KeyCodes[], row: number, otherRow: number): boolean {
  for (const key of keys) if (key[row] !== key[otherRow]) return false;
  return true;
}

/** Returns, for each row, the index of the first row with the same values in all of `columns`. */
export function findFirstOccurrences(columns: readonly Column[]): Uint32Array {
  const keys = columns.map(getKeyCodes);
  const firstRows = new Uint32Array(keys[0].length);
  // The hash table uses linear probing, with a load factor of at most 0.5.
  const shift = Math.clz32(firstRows.length + 1) - 1;
  const slots = new Int32Array(2 ** (32 - shift)).fill(-1);
  for (let row = 0; row < firstRows.length; row++) {
    let slot = hashKey(keys, row) >>> shift;
    while (slots[slot] >= 0 && !isSameKey(keys, row, slots[slot])) slot = (slot + 1) & (slots.length - 1);
    if (slots[slot] < 0) slots[slot] = row;
    firstRows[row] = slots[slot];
  }
  return firstRows;
}

/** Returns whether the first `rowCount` rows of `keys` are strictly ascending, which implies that they are distinct. */
export function isStrictlyAscending(keys: readonly KeyCodes[], rowCount: number): boolean {
  for (let row = 1; row < rowCount; row++) {
    let difference = 0;
    for (let index = 0; index < keys.length && difference === 0; index++)
      difference = keys[index][row] - keys[index][row - 1];
    if (!(difference > 0)) return false;
  }
  return true;
}

export function hasDuplicateKeys(columns: readonly Column[]): boolean {
  const keys = columns.map(getKeyCodes);
  return (
    !isStrictlyAscending(keys, keys[0].length) && findFirstOccurrences(columns).some((first, row) => first !== row)
  );
}

/** Returns whether `column` is a key whose values are all integers, which binary formats store as 64-bit integers. */
export function isIntegerKey({ role, values }: NumberColumn): boolean {
  for (let row = 0; role === "key" && row < values.length; row++) if (!Number.isSafeInteger(values[row])) return false;
  return role === "key";
}
