import type { PixelClass } from "./classifier.ts";
import type { Mask } from "./mask.ts";

/** Pixel coordinates relative to the image's top left corner. Pixel centers are at half-integers. */
export type Point = readonly [x: number, y: number];

/** A polygon or polyline that a user annotated with the pixel class `name`. */
export interface AnnotationShape {
  readonly name: PixelClass;
  readonly kind: "area" | "line";
  /** An area's exterior ring and holes, or one polyline. A polyline of one point marks a single pixel. */
  readonly paths: readonly (readonly Point[])[];
}

/** Pixels that a user annotated by class, either as a label image or as vector shapes. */
export type Annotations = { readonly labels: Mask } | { readonly shapes: readonly AnnotationShape[] };
