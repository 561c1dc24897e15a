import { basename, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { RunRecord } from "./run-record.ts";

const RUN_PROFILES = [
  { id: "https://w3id.org/ro/wfrun/process/0.5", name: "Process Run Crate", version: "0.5" },
  { id: "https://w3id.org/ro/wfrun/workflow/0.5", name: "Workflow Run Crate", version: "0.5" },
];
const WORKFLOW_PROFILE = {
  id: "https://w3id.org/workflowhub/workflow-ro-crate/1.0",
  name: "Workflow RO-Crate",
  version: "1.0",
};
const PARAMETER_TYPES: Record<string, string> = { number: "Float", boolean: "Boolean", string: "Text" };

type Entity = { "@id": string; "@type": string | string[] } & Record<string, unknown>;

const toReference = (id: string) => ({ "@id": id });
const toReferences = (entities: readonly Entity[]) => entities.map((entity) => toReference(entity["@id"]));

/** Returns the crate-relative path for the copy of each source file. `paths[0]` must be the main pipeline. */
export function getCrateSourcePaths(paths: readonly string[]): string[] {
  return paths.map(
    (path, index) => `workflow/${index === 0 ? "" : `${index}-`}${basename(path).replace(/[^\w.-]/g, "_")}`,
  );
}

/** Returns an entity that references data by file URL and digest, because the data may be too large to copy. */
function createDataEntity(path: string, digest: string, isDirectory: boolean): Entity {
  const { href } = pathToFileURL(path);
  if (isDirectory) return { "@id": `${href}/`, "@type": "Dataset", name: basename(path), identifier: digest };
  return { "@id": href, "@type": "File", name: basename(path), sha256: digest };
}

function createParameterEntities({ pipeline }: RunRecord): { formal: Entity[]; values: Entity[] } {
  const params = Object.entries(pipeline.params);
  const getParameterId = (name: string) => `#param/${encodeURIComponent(name)}`;
  const formal = params.map(([name, value]) => ({
    "@id": getParameterId(name),
    "@type": "FormalParameter",
    name,
    additionalType: PARAMETER_TYPES[typeof value] ?? "DataType",
  }));
  const values = params
    .filter(([, value]) => value !== null)
    .map(([name, value]) => ({
      "@id": `#value/${encodeURIComponent(name)}`,
      "@type": "PropertyValue",
      name,
      value: typeof value === "string" ? value : JSON.stringify(value),
      exampleOfWork: toReference(getParameterId(name)),
    }));
  return { formal, values };
}

/** Returns the contents of `ro-crate-metadata.json`, which describes the run as a Workflow Run RO-Crate. */
export function buildRunCrate(record: RunRecord, sources: readonly string[], outputDirectory: string): object {
  const { id, pipeline, status, startedAt, endedAt, versions } = record;
  const [mainPath, ...otherPaths] = getCrateSourcePaths(sources);
  const { formal, values } = createParameterEntities(record);
  const inputs = record.inputs.map(({ path, digest, isFolder }) =>
    createDataEntity(resolve(record.folder, path), digest, isFolder),
  );
  const outputs = record.outputs.map(({ path, digest }) =>
    createDataEntity(join(outputDirectory, path), digest, false),
  );
  const yamlFormat = { encodingFormat: "application/yaml" };
  const otherSources = otherPaths.map((name) => ({
    "@id": name,
    "@type": "File",
    name: basename(name),
    ...yamlFormat,
  }));
  const files: Entity[] = [
    {
      "@id": mainPath,
      "@type": ["File", "SoftwareSourceCode", "ComputationalWorkflow"],
      name: pipeline.name,
      programmingLanguage: toReference("#segflow"),
      input: toReferences(formal),
      ...yamlFormat,
    },
    ...otherSources,
    {
      "@id": "run.json",
      "@type": "File",
      name: "The resolved pipeline, versions and tasks",
      encodingFormat: "application/json",
    },
    { "@id": "timeline.html", "@type": "File", name: "When each task ran", encodingFormat: "text/html" },
    ...inputs,
    ...outputs,
  ];
  const profiles = [...RUN_PROFILES, WORKFLOW_PROFILE].map(({ id, name, version }) => ({
    "@id": id,
    "@type": "CreativeWork",
    name,
    version,
  }));
  const action: Entity = {
    "@id": `#run-${id}`,
    "@type": "CreateAction",
    name: `Run of ${pipeline.name}`,
    instrument: toReference(mainPath),
    object: toReferences([...values, ...otherSources, ...inputs]),
    result: toReferences(outputs),
    startTime: startedAt,
    endTime: endedAt,
    actionStatus: `http://schema.org/${status === "done" ? "Completed" : "Failed"}ActionStatus`,
    ...(status !== "done" && { error: record.failures.join("\n") || status }),
  };
  const graph: Entity[] = [
    {
      "@id": "ro-crate-metadata.json",
      "@type": "CreativeWork",
      about: toReference("./"),
      conformsTo: [toReference("https://w3id.org/ro/crate/1.1"), toReference(WORKFLOW_PROFILE.id)],
    },
    {
      "@id": "./",
      "@type": "Dataset",
      name: `${pipeline.name}, run ${id}`,
      description: `A record of one run of the segflow pipeline ${pipeline.name}.`,
      datePublished: endedAt,
      license: "Not specified",
      conformsTo: toReferences(profiles),
      mainEntity: toReference(mainPath),
      mentions: toReferences([action]),
      hasPart: toReferences(files),
    },
    { "@id": "#segflow", "@type": "ComputerLanguage", name: "segflow", version: versions.segflow },
  ];
  return {
    "@context": ["https://w3id.org/ro/crate/1.1/context", "https://w3id.org/ro/terms/workflow-run/context"],
    "@graph": [...graph, action, ...files, ...formal, ...values, ...profiles],
  };
}
