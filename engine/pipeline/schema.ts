/** JSON Schemas of pipeline and config files. Checks that depend on a module's declaration run during compilation. */

const createClosedSchema = (properties: object, required: string[] = []) => ({
  type: "object",
  properties,
  required,
  additionalProperties: false,
});
const createSectionSchema = (entry: object) => ({ type: ["object", "null"], additionalProperties: entry });
const applyIfMap = (schema: object) => ({ if: { not: { type: "object" } }, else: schema });
const stringSchema = { type: "string" };
const nameListSchema = { type: ["array", "string"], items: stringSchema };

const PARAM_TYPES = ["file", "string", "number", "integer", "boolean", "enum", "list", "map"] as const;

const paramSchema = createClosedSchema(
  { type: { enum: PARAM_TYPES }, default: {}, description: stringSchema, values: { type: "array", minItems: 1 } },
  ["type"],
);

const axisSchema = applyIfMap(
  createClosedSchema({
    values: {},
    count: {},
    rows: {},
    key: stringSchema,
    files: nameListSchema,
    optional: nameListSchema,
    synonyms: { type: "object", additionalProperties: nameListSchema },
    distinct: createClosedSchema({ except: nameListSchema, uniform: nameListSchema }),
    default: { type: "array", items: { type: "object" } },
    default_unless: stringSchema,
    column: stringSchema,
  }),
);

const sizeSchema = {
  type: "string",
  pattern: "^[0-9]+(\\.[0-9]+)? ?[KMGTkmgt]i?[Bb]?$",
  description: 'Write it like "4 GB".',
};

const durationSchema = {
  type: "string",
  pattern: "^([0-9]+(\\.[0-9]+)? ?(ms|s|m|min|h|d) ?)+$",
  description: 'Write it like "90s" or "1h 30m".',
};

const positiveIntegerSchema = { type: "integer", minimum: 1 };
const jobResourceProperties = { cpus: positiveIntegerSchema, memory: sizeSchema, time: durationSchema };
const resourcesSchema = createClosedSchema({ ...jobResourceProperties, gpus: { type: "integer", minimum: 0 } });

const conditionSchema = { type: ["string", "object", "array", "null"], items: { type: ["string", "object"] } };

const stepProperties = {
  use: stringSchema,
  with: { type: ["object", "null"] },
  when: conditionSchema,
  unless: conditionSchema,
  resources: resourcesSchema,
  retries: { type: "integer", minimum: 0, maximum: 100 },
  keep: { type: "boolean" },
};

export const STEP_SETTING_KEYS = ["when", "unless", "resources", "retries", "keep"];

const metadataProperties = { name: stringSchema, summary: stringSchema, description: stringSchema };

export const pipelineSchema = createClosedSchema(
  {
    ...metadataProperties,
    params: createSectionSchema(paramSchema),
    axes: createSectionSchema(axisSchema),
    define: { ...createSectionSchema({}), description: "Named values. Refer to one as $NAME." },
    steps: createSectionSchema(createClosedSchema(stepProperties, ["use"])),
    outputs: createSectionSchema({}),
    results: createSectionSchema({}),
  },
  ["steps"],
);

const patchSchema = createClosedSchema(stepProperties);

const executorNameSchema = { enum: ["local", "slurm"] };
const executorSchema = createClosedSchema({
  name: executorNameSchema,
  partition: stringSchema,
  account: stringSchema,
  qos: stringSchema,
  ...jobResourceProperties,
  memory_request: { enum: ["per-node", "per-cpu", "none"] },
  max_memory: sizeSchema,
  jobs: positiveIntegerSchema,
  poll: durationSchema,
  idle: durationSchema,
  file_wait: durationSchema,
  sbatch: { type: "array", items: stringSchema },
  gpu_sbatch: { type: "array", items: stringSchema },
  setup: { type: "array", items: stringSchema },
});

export const configSchema = createClosedSchema({
  ...metadataProperties,
  params: createSectionSchema({}),
  axes: createSectionSchema({}),
  define: { ...createSectionSchema({}), description: "Replaces or adds definitions, by NAME, NAME.KEY or STEP/NAME." },
  steps: createSectionSchema(patchSchema),
  outputs: createSectionSchema({}),
  modules: createSectionSchema(patchSchema),
  executor: { allOf: [applyIfMap(executorSchema), { if: { type: "object" }, else: executorNameSchema }] },
  cache_size: sizeSchema,
});
