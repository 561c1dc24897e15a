import { type Static, type TObject, type TProperties, Type } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { InputError } from "../../engine/common/errors.ts";
import { MAX_IMAGE_SIDE } from "../../modules/data/image.ts";
import { columnNamed, fieldAt } from "../../modules/data/table.ts";
import { MAX_CROP_SIDE, TILE_SIZE } from "../shared/tiles.ts";
import { formatCommandLine } from "./command-line.ts";
import { catchInputError } from "./edits/project-files.ts";
import { loadGating } from "./gating.ts";
import { findCellAt, rasterizeCells } from "./label-raster.ts";
import type { RunView } from "./run-view.ts";
import type { ViewerSession } from "./viewer-session.ts";

// The page names samples, segmentations and columns, and never a path, so it can reach only the data of the run.

const index = Type.Integer({ minimum: 0 });
const coordinate = Type.Integer({ minimum: 0, maximum: MAX_IMAGE_SIDE });
const text = Type.String();
const optionalNumber = Type.Union([Type.Number(), Type.Null()]);
const tileFields = { level: Type.Integer({ minimum: 0, maximum: 20 }), column: coordinate, row: coordinate };
const cellSetFields = { segmentation: index, sample: Type.Optional(text) };
const maskFields = { segmentation: index, sample: text };

function createWindowSchema(maximum: number) {
  const side = Type.Integer({ minimum: 1, maximum });
  return Type.Object({ x: coordinate, y: coordinate, width: side, height: side });
}

function defineMethod<Properties extends TProperties, Result>(
  properties: Properties,
  handle: (parameters: Static<TObject<Properties>>, view: RunView, session: ViewerSession) => Result,
) {
  return { schema: Type.Object(properties), handle };
}

async function requireMask(view: RunView, { segmentation, sample }: { segmentation: number; sample: string }) {
  const mask = await view.cells.loadMask(view.getSegmentation(segmentation), sample);
  if (!mask) throw new InputError(`This segmentation has no mask for sample "${sample}".`);
  return mask;
}

const loadExamples = async (view: RunView) => view.getExamplesEditor().load((await view.cells.listSamples())[0]);

const API_METHODS = {
  getRun: defineMethod({}, (_, view) => view.describeRun()),
  getImage: defineMethod({ sample: text }, ({ sample }, view) => view.images.describeImage(sample)),
  getImageTile: defineMethod(
    { sample: text, channel: index, ...tileFields },
    ({ sample, channel, level, column, row }, view) => view.images.readTile(sample, channel, { level, column, row }),
  ),
  getLabelTile: defineMethod({ ...maskFields, ...tileFields }, async ({ level, column, row, ...selection }, view) => {
    const window = { x: column * TILE_SIZE, y: row * TILE_SIZE, width: TILE_SIZE, height: TILE_SIZE };
    return rasterizeCells(await requireMask(view, selection), window, level);
  }),
  getCells: defineMethod(cellSetFields, ({ segmentation, sample }, view) => view.describeCells(segmentation, sample)),
  getColumn: defineMethod({ ...cellSetFields, name: text }, async ({ segmentation, sample, name }, view) => {
    const column = columnNamed(await view.loadCells(segmentation, sample), name);
    return "values" in column ? column.values : new Float64Array(column.codes);
  }),
  findCell: defineMethod({ ...maskFields, x: coordinate, y: coordinate }, async ({ x, y, ...selection }, view) =>
    findCellAt(await requireMask(view, selection), x, y),
  ),
  getCell: defineMethod({ ...maskFields, row: index }, async ({ segmentation, sample, row }, view) => {
    const { columns } = await view.loadCell(segmentation, sample, row);
    return columns.map((column) => ({
      name: column.name,
      role: column.role,
      value: fieldAt(column, 0) as number | string | null,
    }));
  }),
  traceCellType: defineMethod({ ...maskFields, row: index }, ({ segmentation, sample, row }, view) =>
    view.traceCellType(segmentation, sample, row),
  ),
  getGating: defineMethod({ segmentation: index }, ({ segmentation }, view) =>
    loadGating(view.run, view.findTypeTask(segmentation)),
  ),
  getClaims: defineMethod({}, (_, view) => view.claims.listClaims()),
  getClaimEvidence: defineMethod({ claim: text, sample: text }, ({ claim, sample }, view) =>
    view.claims.findEvidence(claim, sample),
  ),

  getThresholds: defineMethod({}, (_, view) => catchInputError(async () => view.getGatesEditor().load())),
  saveThresholds: defineMethod(
    {
      version: text,
      contents: Type.Array(
        Type.Object({ marker: text, parent: Type.Optional(text), sample: Type.Optional(text), value: Type.Number() }),
      ),
    },
    async ({ contents, version }, view) => {
      await view.getGatesEditor().save(contents, version);
      return view.getGatesEditor().load();
    },
  ),
  getExamples: defineMethod({}, (_, view) => catchInputError(() => loadExamples(view))),
  saveExamples: defineMethod(
    {
      version: text,
      contents: Type.Array(
        Type.Object({ sample: text, cell: text, label: text, x: optionalNumber, y: optionalNumber }),
      ),
    },
    async ({ contents, version }, view) => {
      await view.getExamplesEditor().save(contents, version);
      return loadExamples(view);
    },
  ),
  getRegions: defineMethod({ sample: text }, ({ sample }, view) =>
    catchInputError(() => view.regionsEditor.load(sample)),
  ),
  saveRegions: defineMethod(
    {
      sample: text,
      version: text,
      contents: Type.Array(
        Type.Array(Type.Array(Type.Tuple([Type.Number(), Type.Number()]), { minItems: 3 }), { minItems: 1 }),
      ),
    },
    async ({ sample, contents, version }, view) => {
      await view.regionsEditor.save(sample, contents, version);
      return view.regionsEditor.load(sample);
    },
  ),
  getCrop: defineMethod({ ...maskFields, selection: createWindowSchema(MAX_CROP_SIDE) }, async (parameters, view) =>
    view.trainingEditor.load(parameters.sample, await requireMask(view, parameters), parameters.selection),
  ),
  saveCrop: defineMethod(
    {
      sample: text,
      version: text,
      contents: Type.Object({
        selection: createWindowSchema(MAX_CROP_SIDE),
        window: createWindowSchema(2 * MAX_CROP_SIDE),
        labels: Type.Array(index),
      }),
    },
    ({ sample, contents, version }, view) => view.trainingEditor.save(sample, contents, version),
  ),
  explainUnusedEdits: defineMethod({}, (_, { regionsEditor, trainingEditor }) => ({
    regions: regionsEditor.column.explainUnused(),
    outlines: trainingEditor.explainUnused(),
  })),

  getCommandLine: defineMethod({}, async (_, view) => formatCommandLine(await view.getRerunOptions())),
  startRerun: defineMethod({}, (_, __, session) => session.startRerun()),
  getRerunStatus: defineMethod({}, (_, __, session) => session.rerun?.status),
  cancelRerun: defineMethod({}, (_, __, session) => session.rerun?.cancel()),
};

export type ApiMethods = typeof API_METHODS;

/** The methods that remain valid for a page that shows an earlier run. */
const RUN_INDEPENDENT_METHODS: readonly string[] = [
  "getRun",
  "getRerunStatus",
  "cancelRerun",
] satisfies (keyof ApiMethods)[];

/** Validates a request from the page, and calls its method. Throws an `InputError` if the request is invalid. */
export async function dispatchApiCall(session: ViewerSession, name: string, parameters: unknown): Promise<unknown> {
  if (!Object.hasOwn(API_METHODS, name)) throw new InputError(`There is no method "${name}".`);
  const { schema, handle } = API_METHODS[name as keyof ApiMethods];
  if (!Value.Check(schema, parameters)) {
    const error = Value.Errors(schema, parameters).First();
    throw new InputError(`The parameter "${error?.path}" of ${name} is invalid: ${error?.message}.`);
  }
  const { view } = session;
  const { runId, sample } = parameters as { runId?: string; sample?: string };
  if (!RUN_INDEPENDENT_METHODS.includes(name) && runId !== view.run.location.record.id)
    throw new InputError("A rerun has replaced the results that this page shows. Reload the page.");
  if (sample !== undefined && !(await view.cells.listSamples()).includes(sample))
    throw new InputError(`The run has no sample "${sample}".`);
  return handle(parameters as never, view, session);
}
