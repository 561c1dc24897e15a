import type { ClaimMeasure } from "../../data/claims.ts";
import { ALL_CELLS_TYPE_NAME } from "../../phenotype/cell-types.ts";

/** Formats `value` with at most `maxDigits` significant digits and no exponent. NaN is formatted as "unknown". */
export const formatSignificantDigits = (value: number, maxDigits = 3) =>
  Number.isNaN(value) ? "unknown" : (value + 0).toLocaleString("en-US", { maximumSignificantDigits: maxDigits });

export function describeMeasure(measure: ClaimMeasure): string {
  if (measure.kind === "marker") return `level of ${measure.marker} in ${measure.of}`;
  if (measure.kind === "density") return `density of ${measure.type}`;
  if (measure.kind === "contact") return `contact of ${measure.types.join(" with ")}`;
  if (measure.kind === "distance") return `median distance from ${measure.type} to ${measure.to}`;
  if (measure.kind === "neighborhood") return `share of the ${measure.types.join(" and ")} neighborhood`;
  if (measure.kind === "column") return measure.column;
  return `share of ${measure.type} among ${measure.of ?? ALL_CELLS_TYPE_NAME}`;
}

export const MEASURE_UNITS = {
  share: "%",
  neighborhood: "%",
  density: "cells/mm²",
  marker: "log1p intensity",
  raw: "intensity",
  contact: "log2 ratio",
  column: "",
};

export const formatWithUnit = (value: number, unit: string) =>
  Number.isNaN(value)
    ? formatSignificantDigits(value)
    : `${formatSignificantDigits(value)}${unit === MEASURE_UNITS.share || !unit ? "" : " "}${unit}`;

export const formatSignedNumber = (value: number) => `${value > 0 ? "+" : ""}${formatSignificantDigits(value, 2)}`;

export function formatAxisLabel(measure: ClaimMeasure, unit: string): string {
  if (measure.kind === "contact") return "log2 of contacts over chance";
  if (measure.kind === "distance") return `${measure.type} to ${measure.to} (${unit})`;
  if (measure.kind === "neighborhood") return `${measure.types.join(" and ")} neighborhood (${unit})`;
  if (measure.kind === "column") return measure.column;
  return `${measure.kind === "marker" ? measure.marker : measure.type} (${unit})`;
}
