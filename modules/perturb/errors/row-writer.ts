import type { Mask } from "../../data/mask.ts";
import { MaskBuilder } from "../../data/mask-builder.ts";

/**
 * Writes runs in ascending order of start column. Contiguous runs with the same label are coalesced, and overlapping
 * pixels are assigned to the earlier run. The label 0 is background.
 */
export class RowWriter {
  readonly builder: MaskBuilder;
  private startColumn = 0;
  private endColumn = 0;
  private label = 0;

  constructor(width: number) {
    this.builder = new MaskBuilder(width);
  }

  add(from: number, to: number, label: number): void {
    const start = Math.max(from, this.endColumn);
    if (to <= start) return;
    if (label !== this.label || start > this.endColumn) {
      this.flush();
      this.startColumn = start;
      this.label = label;
    }
    this.endColumn = to;
  }

  endRow(): void {
    this.flush();
    this.builder.endRow();
    this.label = 0;
    this.endColumn = 0;
  }

  /** Returns the mask, whose labels are unrelated to those of any other mask. */
  finish(): Mask {
    return { ...this.builder.finish("redrawn"), checked: true };
  }

  private flush(): void {
    if (this.label !== 0) this.builder.addRun(this.startColumn, this.endColumn, this.label);
  }
}
