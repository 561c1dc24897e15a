const MICROMETERS_PER_UNIT = new Map([
  ["nm", 1e-3],
  ["nanometer", 1e-3],
  ...["µm", "μm", "um", "micron", "microns", "micrometer", "\\u00B5m"].map((unit) => [unit, 1] as const),
  ["mm", 1e3],
  ["millimeter", 1e3],
  ["cm", 1e4],
  ["centimeter", 1e4],
  ["m", 1e6],
  ["meter", 1e6],
]);

/** Converts `length` to micrometers. Returns undefined unless it is positive and finite and `unit` is known. */
export function toMicrometers(length: number, unit = ""): number | undefined {
  const converted = length * (MICROMETERS_PER_UNIT.get(unit) ?? 0);
  return converted > 0 && Number.isFinite(converted) ? converted : undefined;
}
