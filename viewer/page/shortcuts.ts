import { areCellsVisible } from "./state/coloring.ts";
import { redoEdit, saveEdits, undoEdit } from "./state/edits.ts";
import { flipSegmentation, run, sample, segmentation, selectSegmentation } from "./state/run.ts";
import { selectCell } from "./state/selection.ts";
import { showWholeSample } from "./state/viewport.ts";
import { drawingTool, isPanForced, stroke } from "./tissue/tissue-gestures.ts";

function stepSample(offset: number): void {
  const samples = run.value?.samples ?? [];
  sample.value = samples[samples.findIndex(({ name }) => name === sample.value) + offset]?.name ?? sample.value;
}

function stepSegmentation(offset: number): void {
  if (run.value?.segmentations[segmentation.value + offset]) selectSegmentation(segmentation.value + offset);
}

/** The action of each key, in lowercase. `mod` stands for Ctrl or Cmd. */
const ACTIONS = new Map<string, (event: KeyboardEvent) => unknown>(
  Object.entries({
    "[": () => stepSample(-1),
    "]": () => stepSample(1),
    ",": () => stepSegmentation(-1),
    ".": () => stepSegmentation(1),
    f: flipSegmentation,
    h() {
      areCellsVisible.value = !areCellsVisible.value;
    },
    "0": showWholeSample,
    escape() {
      stroke.value = undefined;
      selectCell(undefined);
    },
    "mod+z": ({ shiftKey }: KeyboardEvent) => (shiftKey ? redoEdit() : undoEdit()),
    "mod+y": redoEdit,
    "mod+s": () => saveEdits(),
  }),
);

export function bindShortcuts(): void {
  addEventListener("keydown", (event) => {
    const key = `${event.ctrlKey || event.metaKey ? "mod+" : ""}${event.key.toLowerCase()}`;
    const isTyping = (event.target as Element).matches("input[type=text], input[type=search], input[type=number]");
    if (isTyping && key !== "mod+s") return;
    if (key === " " && (drawingTool.value || isPanForced.value)) isPanForced.value = true;
    else if (ACTIONS.has(key)) ACTIONS.get(key)?.(event);
    else return;
    event.preventDefault();
  });
  for (const type of ["keyup", "blur"]) {
    addEventListener(type, () => {
      isPanForced.value = false;
    });
  }
}
