import { batch, computed, effect, signal } from "@preact/signals";
import type { Window } from "../../../modules/data/image.ts";
import type { CellExample } from "../../server/edits/examples-editor.ts";
import type { EditableFile } from "../../server/edits/project-files.ts";
import type { RegionPolygon } from "../../server/edits/regions-editor.ts";
import type { ThresholdSetting } from "../../server/edits/update-thresholds.ts";
import { callRunApi, run, runAction, sample } from "./run.ts";

const MAX_UNDO_STEPS = 100;

/** The outlines of a crop, as one label per pixel of `window`. */
export interface Crop {
  readonly sample: string;
  readonly selection: Window;
  readonly window: Window;
  readonly labels: Uint32Array;
}

/** One file that the page edits. Its contents are immutable, so an undo step only holds a reference to them. */
export class EditedFile<Contents> {
  /** The contents with the user's edits. They are undefined until the file has loaded. */
  readonly contents = signal<Contents | undefined>(undefined);
  readonly stored = signal<EditableFile<Contents> | undefined>(undefined);
  readonly isModified = computed(() => {
    const stored = this.stored.value;
    return stored !== undefined && stored.error === undefined && stored.contents !== this.contents.value;
  });
  private readonly write: (contents: Contents, version: string) => Promise<string>;

  /** `write` saves the contents, and returns the file's new version. */
  constructor(write: (contents: Contents, version: string) => Promise<string>) {
    this.write = write;
    openFiles.value = [...openFiles.peek(), this as EditedFile<unknown>];
  }

  get path(): string | undefined {
    const stored = this.stored.value;
    return stored?.error === undefined ? stored?.path : undefined;
  }

  /** Takes the result of `request` as the stored state, unless the file has unsaved edits or is unchanged on disk. */
  async load(request: Promise<EditableFile<Contents>>): Promise<void> {
    const file = await request.catch((error: Error) => ({ error: error.message }));
    const stored = this.stored.peek();
    const isUnchanged = stored && "version" in stored && "version" in file && stored.version === file.version;
    if (this.isModified.peek() || isUnchanged) return;
    batch(() => {
      this.stored.value = file;
      this.contents.value = "contents" in file ? file.contents : undefined;
      removeUndoSteps(this);
    });
  }

  /** Replaces the contents. Consecutive edits with the same `gesture`, such as one drag, form one undo step. */
  edit(contents: Contents, gesture?: object): void {
    const last = undoSteps.value.at(-1);
    batch(() => {
      if (!gesture || last?.gesture !== gesture) {
        const step = {
          file: this as EditedFile<unknown>,
          contents: this.contents.value,
          sample: sample.value,
          gesture,
        };
        undoSteps.value = [...undoSteps.value, step].slice(-MAX_UNDO_STEPS);
      }
      redoSteps.value = [];
      this.contents.value = contents;
    });
  }

  async save(): Promise<void> {
    const [stored, contents] = [this.stored.value, this.contents.value];
    if (!stored || stored.error !== undefined || contents === undefined) return;
    this.stored.value = { ...stored, contents, version: await this.write(contents, stored.version) };
  }

  /** Discards the file's unsaved edits and its undo steps. */
  close(): void {
    openFiles.value = openFiles.value.filter((file) => file !== this);
    removeUndoSteps(this);
  }
}

interface UndoStep {
  readonly file: EditedFile<unknown>;
  readonly contents: unknown;
  /** The sample that was shown, to which undoing returns. */
  readonly sample: string;
  readonly gesture?: object;
}

const openFiles = signal<readonly EditedFile<unknown>[]>([]);
export const undoSteps = signal<readonly UndoStep[]>([]);
export const redoSteps = signal<readonly UndoStep[]>([]);
export const modifiedFiles = computed(() => openFiles.value.filter((file) => file.isModified.value));
/** The paths of the files that were saved since the last rerun. */
export const savedPaths = signal<readonly string[]>([]);
export const isSaving = signal(false);

function removeUndoSteps(file: unknown): void {
  for (const steps of [undoSteps, redoSteps]) steps.value = steps.peek().filter((step) => step.file !== file);
}

function restoreStep(source: typeof undoSteps, target: typeof undoSteps): void {
  const step = source.value.at(-1);
  if (!step) return;
  batch(() => {
    source.value = source.value.slice(0, -1);
    target.value = [...target.value, { ...step, contents: step.file.contents.value, gesture: undefined }];
    step.file.contents.value = step.contents;
    sample.value = step.sample;
  });
}

export const undoEdit = () => restoreStep(undoSteps, redoSteps);
export const redoEdit = () => restoreStep(redoSteps, undoSteps);

/** Saves `files`, and returns whether all were saved. One file's failure does not prevent saving the others. */
export async function saveEdits(
  files: readonly Pick<EditedFile<unknown>, "save" | "path">[] = modifiedFiles.value,
): Promise<boolean> {
  if (isSaving.value) return false;
  isSaving.value = true;
  const isSaved = await runAction(async () => {
    const messages: string[] = [];
    for (const file of files) {
      await file.save().then(
        () => {
          savedPaths.value = [...new Set([...savedPaths.value, file.path ?? ""])];
        },
        (error: Error) => messages.push(error.message),
      );
    }
    if (messages.length > 0) throw new Error(messages.join("\n"));
  });
  isSaving.value = false;
  return isSaved;
}

function getVersion(file: EditableFile<unknown>): string {
  if (file.error !== undefined) throw new Error(file.error);
  return file.version;
}

export const thresholdsFile = new EditedFile<readonly ThresholdSetting[]>(async (contents, version) =>
  getVersion(await callRunApi("saveThresholds", { contents: [...contents], version })),
);
export const examplesFile = new EditedFile<readonly CellExample[]>(async (contents, version) =>
  getVersion(await callRunApi("saveExamples", { contents: [...contents], version })),
);

const regionFiles = new Map<string, EditedFile<readonly RegionPolygon[]>>();
/** The excluded regions of the current sample. */
export const regionsFile = signal<EditedFile<readonly RegionPolygon[]> | undefined>(undefined);

effect(() => {
  if (!run.value) return;
  void thresholdsFile.load(callRunApi("getThresholds", {}));
  void examplesFile.load(callRunApi("getExamples", {}));
});

effect(() => {
  const name = sample.value;
  if (!run.value) return;
  const file =
    regionFiles.get(name) ??
    new EditedFile<readonly RegionPolygon[]>(async (polygons, version) => {
      const contents = polygons.map((rings) => rings.map((ring) => ring.map(([x, y]): [number, number] => [x, y])));
      return getVersion(await callRunApi("saveRegions", { sample: name, contents, version }));
    });
  regionFiles.set(name, file);
  regionsFile.value = file;
  void file.load(callRunApi("getRegions", { sample: name }));
});

addEventListener("beforeunload", (event) => {
  if (modifiedFiles.value.length > 0) event.preventDefault();
});
