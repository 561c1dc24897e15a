import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Project } from "../../support/project.ts";

// The outputs are compared with those of a naive reference interpreter, and with those of a run with an empty cache.

const STEP_COUNT = 5;
const stepArbitrary = fc.record({
  kind: fc.constantFrom("word", "axis", "file", "wrap", "join", "gather"),
  from: fc.tuple(fc.nat(), fc.nat()),
  word: fc.constantFrom("a", "b"),
  keep: fc.boolean(),
});
const editArbitrary = fc.oneof(
  { weight: 3, arbitrary: fc.record({ stepIndex: fc.nat(STEP_COUNT - 1), step: stepArbitrary }) },
  fc.record({ values: fc.shuffledSubarray(["x", "y", "z"], { minLength: 1 }) }),
  fc.record({ file: fc.constantFrom("one", "two", "six") }),
  fc.record({ separator: fc.constantFrom("+", "-") }),
  fc.record({ cacheSize: fc.constantFrom(1, 2 ** 30) }),
);

const getSourceIndices = (steps, index) => steps[index].from.map((choice) => choice % index);
const getStepKind = (steps, index) =>
  index === 0 && !["word", "axis"].includes(steps[0].kind) ? "file" : steps[index].kind;

function hasAxis(steps, index) {
  const [first, second] = getSourceIndices(steps, index);
  const kind = getStepKind(steps, index);
  return (
    kind === "axis" ||
    (["wrap", "join"].includes(kind) && hasAxis(steps, first)) ||
    (kind === "join" && hasAxis(steps, second))
  );
}

function formatPipeline({ steps, values }) {
  const entries = steps.map(({ word, keep }, index) => {
    const [first, second] = getSourceIndices(steps, index).map((source) => `$s${source}.text`);
    const [use, settings] = {
      word: ["say", { word }],
      axis: ["say", { word: "$v" }],
      file: ["say", { after: "in.txt", word }],
      wrap: ["wrap", { text: first }],
      join: ["join", { texts: [first, second] }],
      gather: ["wrap", { text: { gather: first, over: "all" }, brackets: "[]" }],
    }[getStepKind(steps, index)];
    return [`s${index}`, { use: `./${use}.ts`, keep, with: settings }];
  });
  const outputs = [STEP_COUNT - 2, STEP_COUNT - 1].map((index) => [
    `${index}.txt`,
    { gather: `$s${index}.text`, over: "all" },
  ]);
  return JSON.stringify({
    axes: { v: values },
    steps: Object.fromEntries(entries),
    outputs: Object.fromEntries(outputs),
  });
}

function interpretPipeline({ steps, values, file, separator }) {
  const gatherText = (index) =>
    hasAxis(steps, index) ? values.map((v) => `v=${v}:${evaluateStep(index, v)}`).join(" ") : `:${evaluateStep(index)}`;
  const evaluateStep = (index, v?) => {
    const [first, second] = getSourceIndices(steps, index);
    return {
      word: () => steps[index].word,
      axis: () => v,
      file: () => file + steps[index].word,
      wrap: () => `(${evaluateStep(first, v)})`,
      join: () => evaluateStep(first, v) + separator + evaluateStep(second, v),
      gather: () => `[${gatherText(first)}]`,
    }[getStepKind(steps, index)]();
  };
  return Object.fromEntries([STEP_COUNT - 2, STEP_COUNT - 1].map((index) => [`${index}.txt`, gatherText(index)]));
}

test("after random edits to random pipelines, the cached result equals a fresh one", async () => {
  const property = fc.asyncProperty(
    fc.array(stepArbitrary, { minLength: STEP_COUNT, maxLength: STEP_COUNT }),
    fc.array(editArbitrary, { minLength: 6, maxLength: 6 }),
    async (steps, edits) => {
      const project = Project.create("");
      const joinSource = project.read("join.ts");
      let state = { steps, values: ["x", "y"], file: "one", separator: "+", cacheSize: 2 ** 30 };
      for (const change of [{}, ...edits]) {
        state =
          "step" in change
            ? { ...state, steps: state.steps.with(change.stepIndex, change.step) }
            : { ...state, ...change };
        project.write({
          "p.yaml": formatPipeline(state),
          "in.txt": state.file,
          "join.ts": joinSource.replace('"+"', `"${state.separator}"`),
        });
        expect(await project.runAndReadOutputs({ cacheSize: state.cacheSize })).toEqual(interpretPipeline(state));
      }
      expect(await project.runAndReadOutputs({ cache: "fresh", out: "fresh-results" })).toEqual(
        interpretPipeline(state),
      );
    },
  );
  await fc.assert(property, { seed: 7, numRuns: 6, endOnFailure: true });
});
