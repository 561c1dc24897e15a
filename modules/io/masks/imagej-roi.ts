import { formatCount } from "../../../engine/common/format.ts";
import { InputError } from "../../../engine/module/index.ts";
import type { Point } from "../../data/annotations.ts";
import { addMaskNotes, type Mask } from "../../data/mask.ts";
import { DecodeError } from "../codecs/decode-buffer.ts";
import { createSignatureMatcher, type FileFormat } from "../file-format.ts";
import type { PathFragment } from "../path-fragment.ts";
import { readWholeFile } from "./npy.ts";
import { OutlineSet, type Shape, takePixelSize } from "./outline-set.ts";
import { decodeRoi, ROI_SIGNATURE, type RoiArea } from "./roi-decoder.ts";

/**
 * Returns whether `area` is a closed chain of 8-adjacent pixel indices. Cellpose stores each cell's boundary pixels in
 * this form, whereas the vertices of other ROIs are pixel corners.
 */
function isPixelChain({ rings: [ring], isFreehand }: RoiArea): boolean {
  if (!isFreehand) return false;
  return ring.every(([x, y], index) => {
    const [nextX, nextY] = ring[(index + 1) % ring.length];
    return Number.isInteger(x) && Number.isInteger(y) && Math.max(Math.abs(nextX - x), Math.abs(nextY - y)) <= 1;
  });
}

function convertPixelChain({ rings }: RoiArea): Shape[] {
  const paths = rings.map((ring) => ring.map(([x, y]): Point => [x + 0.5, y + 0.5]));
  return [
    { kind: "area", paths },
    { kind: "line", paths },
  ];
}

/** Converts ImageJ ROIs to a mask. `files` has the name and content of each ROI, in the ROI Manager's order. */
export function convertRoisToMask(
  files: readonly (readonly [name: string, bytes: Uint8Array])[],
  fragment: PathFragment,
): Mask {
  const { path } = fragment;
  const decodeFile = (index: number) => {
    const [, { buffer, byteOffset, byteLength }] = files[index];
    try {
      return decodeRoi(Buffer.from(buffer, byteOffset, byteLength));
    } catch (error) {
      if (!(error instanceof DecodeError)) throw error;
      throw new InputError(`${path}: ROI ${index + 1} is damaged: ${error.message}. Save the ROIs again.`);
    }
  };
  // ROIs are decoded on demand, because the vertices of a whole slide need far more memory than its runs.
  const arePixelChains = files.every((_, index) => {
    const area = decodeFile(index);
    return area && isPixelChain(area);
  });
  const numericNames = files.map(([name]) => /(?:^|\/)0*([1-9]\d*)\.roi$/i.exec(name)?.[1]);
  const hasNumericNames = numericNames.every(Boolean);
  const outlines = new OutlineSet(path, "ROI", takePixelSize(fragment));
  let [skippedCount, splineCount] = [0, 0];
  for (const index of files.keys()) {
    const area = decodeFile(index);
    if (!area) {
      skippedCount++;
      continue;
    }
    if (area.isSpline) splineCount++;
    outlines.add(
      { name: hasNumericNames ? numericNames[index] : index + 1, position: index + 1 },
      arePixelChains ? convertPixelChain(area) : [{ kind: "area", paths: area.rings }],
    );
  }
  if (skippedCount === files.length) {
    throw new InputError(
      `${path} has only ImageJ ROIs that enclose no area, such as points and lines. Outline each cell, or export a label image.`,
    );
  }
  return addMaskNotes(
    outlines.buildMask(),
    arePixelChains && "The ROIs trace boundary pixels, as Cellpose's do, so each cell includes those pixels.",
    skippedCount > 0 && `Skipped ${formatCount(skippedCount, "ROI")} with no area, such as points, lines or text.`,
    splineCount > 0 && `Approximated the curves of ${formatCount(splineCount, "spline-fitted ROI")}.`,
  );
}

export const ROI_MASK_FORMAT: FileFormat<Mask> = {
  name: "ImageJ .roi",
  matchesSignature: createSignatureMatcher(ROI_SIGNATURE),
  open: (path, fragment) => convertRoisToMask([["", readWholeFile(path)]], fragment),
};
