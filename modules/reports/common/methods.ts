import type { DocumentBlock } from "../../data/document.ts";
import type { ResultTables } from "./result-tables.ts";

export type StepSettings = Record<string, unknown>;
/** A step's name, a module, and a function that describes the step if it uses that module. A step may have several. */
export type MethodDescription<R = ResultTables> = readonly [
  step: string,
  module: string,
  describeStep: (settings: StepSettings, results: R) => string,
];

/**
 * Formats a setting's `value`. Returns "varied" for undefined, which means that the setting differs between the step's
 * tasks.
 */
export const formatSetting = (value: unknown) => (value === undefined ? "varied" : String(value));

const toSettingRows = (record: StepSettings) =>
  Object.entries(record).map(([name, value]) => [name, JSON.stringify(value)]);

/** Returns a collapsible block with tables of the pipeline's params and of each analysis step's settings. */
export function createSettingsBlock({ pipeline: { settings, params, graph } }: ResultTables): DocumentBlock {
  // Picture, figure and report steps affect only presentation, so they are excluded from the Methods section.
  const analysisSteps = graph.filter(({ name }) => !/(^|\/)(pictures\/|figures\/|report$)/.test(name));
  const steps = analysisSteps.map(({ name, module }) => [
    name,
    module,
    toSettingRows(settings[name])
      .map((pair) => pair.join(": "))
      .join(", "),
  ]);
  return {
    kind: "details",
    summary: "All settings",
    blocks: [
      { kind: "table", header: ["Param", "Value"], rows: toSettingRows(params) },
      { kind: "table", header: ["Step", "Module", "Settings that all its tasks share"], rows: steps },
    ],
  };
}

/**
 * Returns the blocks of a Methods section: a paragraph on the steps that ran, the citation, and the settings tables.
 */
export function createMethodsBlocks<R extends ResultTables>(
  results: R,
  methods: readonly MethodDescription<R>[],
  { opening, closing, citation }: { opening: string; closing?: string; citation: string },
): DocumentBlock[] {
  const sentences = [...Map.groupBy(methods, ([step]) => step)].flatMap(([step, descriptions]) => {
    const module = results.getStepModule(step);
    if (module === undefined) return [];
    const describeStep = descriptions.find(([, describedModule]) => describedModule === module)?.[2];
    return describeStep
      ? describeStep(results.pipeline.settings[step], results)
      : `The step "${step}" used the module ${module}, in place of ${descriptions[0][1]}.`;
  });
  return [
    { kind: "paragraph", text: [opening, ...sentences, closing].filter(Boolean).join(" ") },
    { kind: "paragraph", text: `Please cite: ${citation}` },
    createSettingsBlock(results),
  ];
}
