import { Type } from "../../../engine/module/index.ts";

export const createPixelCountParam = (defaultValue: number, description: string) =>
  Type.Integer({ minimum: 100, maximum: 1_000_000, default: defaultValue, description });

export const samplePixelCountParam = createPixelCountParam(
  50_000,
  "The maximum number of training pixels to draw from the sample.",
);
