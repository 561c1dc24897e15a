import { type UnzipFileInfo, unzipSync } from "fflate";
import { InputError } from "../../../engine/module/index.ts";
import type { Mask } from "../../data/mask.ts";
import { createSignatureMatcher, type FileFormat } from "../file-format.ts";
import type { PathFragment } from "../path-fragment.ts";
import { convertRoisToMask } from "./imagej-roi.ts";
import { readWholeFile } from "./npy.ts";
import { convertNpzToMask } from "./npz.ts";

/** Matches arrays and ROIs, but not the `._NAME` metadata files that macOS adds to an archive. */
const isMaskMember = (name: string) => /\.(npy|roi)$/i.test(name) && !/(^|\/)\._/.test(name);

/** Decompresses the arrays and ROIs of a ZIP archive, in the archive's order. */
function readMaskMembers(path: string): Map<string, Uint8Array> {
  const bytes = readWholeFile(path);
  const names = new Set<string>();
  const filter = ({ name }: UnzipFileInfo) => {
    if (!isMaskMember(name)) return false;
    if (names.has(name))
      throw new InputError(`${path} has several members named ${JSON.stringify(name)}. Save it with distinct names.`);
    names.add(name);
    return true;
  };
  try {
    return new Map(Object.entries(unzipSync(bytes, { filter })));
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(`${path} is damaged or truncated: ${(error as Error).message}. Copy or save it again.`);
  }
}

function readZipMask(path: string, fragment: PathFragment): Mask {
  const members = readMaskMembers(path);
  if (members.size === 0)
    throw new InputError(`${path} is a ZIP archive with neither ImageJ ROIs nor NumPy arrays. Unpack it first.`);
  const rois = [...members].filter(([name]) => /\.roi$/i.test(name));
  return rois.length > 0 ? convertRoisToMask(rois, fragment) : convertNpzToMask(members, fragment);
}

export const ZIP_MASK_FORMAT: FileFormat<Mask> = {
  name: ".npz, an ImageJ ROI set",
  matchesSignature: createSignatureMatcher("PK"),
  open: readZipMask,
};
