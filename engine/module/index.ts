/** The module interface: everything that a module imports from the engine. */
export { CloneType, type Static, Type } from "@sinclair/typebox";
export { InputError, suggest } from "../common/errors.ts";
export { type DelimitedRow, findColumn, openDelimited, parseNumber, readDelimited } from "../tabular/delimited.ts";
export {
  type AxisValue,
  type Coordinates,
  type DataType,
  defineType,
  type Part,
  type SketchedPart,
} from "./data-type.ts";
export { type Attempt, choice, defaultsOf, defineModule, type TaskContext } from "./define.ts";
export { type Adapter, type Device, deviceParam, type Gpu, type Program } from "./gpu.ts";
export { defineJob, forEachChunk, type Job, type Parallel, type RunStage, serial } from "./parallel.ts";
export type { PipelineSummary } from "./pipeline-summary.ts";
export { many, named, optional } from "./port.ts";
export { splitPart } from "./split-part.ts";
