/** Assertions on values from user modules, whose TypeScript is not type-checked. Each throws a `TypeError`. */

/** Describes the type of `value` for an error message, with the value itself if it is a primitive. */
export function describeValue(value: unknown): string {
  if (typeof value === "function") return "a function";
  if (typeof value !== "object" || value === null)
    return typeof value === "string" ? JSON.stringify(value.slice(0, 40)) : String(value);
  return `a value of type ${value.constructor?.name ?? "Object"}`;
}

/** Throws unless `isValid`. `expected` describes a valid `value`, and `name` identifies it. */
export function assertField(isValid: boolean, name: string, expected: string, value: unknown): void {
  if (!isValid) throw new TypeError(`${name} must be ${expected}, but is ${describeValue(value)}.`);
}

export function assertObject(name: string, value: unknown, fieldNames: readonly string[]): void {
  const isValid = typeof value === "object" && value !== null && fieldNames.every((field) => field in value);
  assertField(isValid, name, `an object with the fields ${fieldNames.join(", ")}`, value);
}

export function assertInteger(name: string, value: number, minimum: number): void {
  assertField(Number.isSafeInteger(value) && value >= minimum, name, `an integer of at least ${minimum}`, value);
}

/** Throws unless `value` is an instance of `arrayType` and, if `length` is given, has that length. */
export function assertArray(
  name: string,
  value: ArrayLike<unknown>,
  arrayType: new (length: number) => ArrayLike<unknown>,
  length?: number,
): void {
  assertField(value instanceof arrayType, name, `of type ${arrayType.name}`, value);
  if (length !== undefined) assertField(value.length === length, `The length of ${name}`, `${length}`, value.length);
}

/** Throws unless `values` is an array of strings. */
export function assertStrings(name: string, values: readonly string[]): void {
  assertArray(name, values, Array);
  for (const [index, value] of values.entries())
    if (typeof value !== "string") assertField(false, `${name}[${index}]`, "a string", value);
}

export function assertDistinct(name: string, values: readonly string[]): void {
  const seenValues = new Set<string>();
  for (const value of values) {
    if (seenValues.has(value)) throw new TypeError(`${name} must be distinct, but "${value}" occurs more than once.`);
    seenValues.add(value);
  }
}

/** Throws unless each of `indices` is a valid index into an array of `length` elements. */
export function assertIndices(name: string, indices: Uint32Array | Int32Array, length: number): void {
  for (let offset = 0; offset < indices.length; offset++)
    if (indices[offset] < 0 || indices[offset] >= length)
      assertField(false, `${name}[${offset}]`, `a non-negative index less than ${length}`, indices[offset]);
}
