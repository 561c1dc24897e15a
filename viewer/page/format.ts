const SIGNIFICANT_DIGITS_FORMAT = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** Formats a measurement with three significant digits, or as an integer from 1,000 on. */
export function formatValue(value: number): string {
  if (!Number.isFinite(value)) return "none";
  return Math.abs(value) >= 1000 ? Math.round(value).toLocaleString("en-US") : SIGNIFICANT_DIGITS_FORMAT.format(value);
}

/** Rounds a dragged value to the precision at which it is displayed and saved. */
export const roundValue = (value: number) =>
  Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3));

/** Formats a step's name as a heading: `segment/watershed` becomes `Segment watershed`. */
export const formatStepName = (name: string) =>
  name
    .replace(/^perturb$/, "perturbed")
    .replace(/[/_]/g, " ")
    .replace(/^./, (letter) => letter.toUpperCase());
