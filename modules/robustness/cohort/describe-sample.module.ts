import type { TObject } from "@sinclair/typebox";
import { defineModule, optional, type Static, Type } from "../../../engine/module/index.ts";
import type { Regions } from "../../data/regions.ts";
import { tableFromRecords } from "../../data/table.ts";
import { image } from "../../ports/image.type.ts";
import { regions } from "../../ports/regions.type.ts";
import { table } from "../../ports/table.type.ts";
import { sketchTable } from "../../ports/table-sketch.ts";
import { createSampleRecord, type SampleRecord } from "./sample-record.ts";

const defineNameParam = (description: string) =>
  Type.Optional(Type.Unsafe<string | number>({ type: ["string", "number"], description }));
const defineSizeParam = (description: string) => Type.Optional(Type.Number({ exclusiveMinimum: 0, description }));

const params = {
  patient: defineNameParam("The patient that the sample is from."),
  group: defineNameParam("The sample's group, for claims that compare groups."),
  area_mm2: defineSizeParam("Tissue area in square millimeters. By default, the area of the whole image."),
  pixel_size: defineSizeParam("Pixel size in micrometers. Overrides the image's metadata."),
  columns: Type.Optional(
    Type.Record(Type.String(), Type.String(), { description: "Further columns, such as covariates, by name." }),
  ),
};

function buildSampleRecord(
  image: { width: number; height: number; pixelSize?: number } | undefined,
  { patient, group, area_mm2: statedArea, pixel_size: pixelSize, columns }: Static<TObject<typeof params>>,
  exclude?: Regions,
): SampleRecord {
  const record = createSampleRecord({ image, patient, group, statedArea, pixelSize, exclude });
  // The record comes first to set the column order, and last so that no sheet column replaces one of its fields.
  return { ...record, ...columns, ...record };
}

export default defineModule({
  name: "describe-sample",
  summary:
    "Returns a sample's patient, group, area and other columns as one row. The gathered rows are the samples input of test-claims.",
  inputs: { image: optional(image), exclude: optional(regions) },
  params,
  outputs: { sample: table },
  check({ image, ...args }) {
    if (image === null) return;
    const record = buildSampleRecord(image, args);
    return { sample: { ...sketchTable(tableFromRecords([record])), records: [record] } };
  },
  run: ({ image, exclude, ...args }) => ({ sample: tableFromRecords([buildSampleRecord(image, args, exclude)]) }),
});
