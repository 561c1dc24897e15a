export interface Sample {
  readonly name: string;
  /** The path of an image file, or of a directory of channels. */
  readonly image: string;
  /**
   * The file path of each channel, keyed by channel name. It is set only if no directory contains exactly these files,
   * named after their channels.
   */
  readonly channelFiles?: ReadonlyMap<string, string>;
  /** Additional files for the sample sheet, keyed by column name. */
  readonly files?: Readonly<Record<string, string>>;
}

/** The mask paths of one segmentation method, keyed by sample name. */
export interface Segmentation {
  readonly name: string;
  readonly masks: ReadonlyMap<string, string>;
}

export interface SamplePairing {
  readonly samples: readonly Sample[];
  /** The segmentations, in descending order of the number of samples that they cover. */
  readonly segmentations: readonly Segmentation[];
  /** The masks that match no sample, or that match the same sample as another mask of their segmentation. */
  readonly unmatched: readonly string[];
}

/** The samples and masks that were detected in a directory. Paths are absolute. */
export interface ProjectLayout extends SamplePairing {
  /** A noun phrase for the layout, such as "a steinbock project". */
  readonly kind: string;
  /** The path of the project's existing panel or marker list. */
  readonly panelFile?: string;
  /** The pixel size for images that do not record one, and a description of its source. */
  readonly pixelSize?: { readonly micrometers: number; readonly source: string };
  /** The paths of cell tables that describe the project's masks. */
  readonly tables?: readonly string[];
  /** Sentences that explain the choice of files. */
  readonly notes?: readonly string[];
}

export interface Project extends ProjectLayout {
  readonly directory: string;
  /** The fields of the project's own sample sheet that are not paths, keyed by sample name and then by column name. */
  readonly metadata: ReadonlyMap<string, Record<string, string>>;
  /** The other files that may be images or masks, and the directories that were not searched. */
  readonly unused: readonly string[];
}

/** Returns the project in `directory`, or undefined if the directory does not have this layout. */
export type LayoutDetector = (directory: string) => ProjectLayout | undefined;
