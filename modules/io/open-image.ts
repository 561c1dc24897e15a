import type { Image } from "../data/image.ts";
import { openChannelDirectory } from "./channel-directory.ts";
import { type DirectoryFormat, detectFormatAndOpen } from "./file-format.ts";
import { MCD_IMAGE_FORMAT } from "./imc/mcd.ts";
import { IMC_TEXT_IMAGE_FORMAT } from "./imc/text.ts";
import type { PathFragment } from "./path-fragment.ts";
import { PNG_IMAGE_FORMAT } from "./png.ts";
import { OmeFileSet } from "./tiff/ome-file-set.ts";
import { MultiFileMemberError } from "./tiff/ome-stack.ts";
import { createTiffFormat, type TiffOptions } from "./tiff/open.ts";
import { ZARR_IMAGE_FORMAT } from "./zarr/open.ts";

/** Opens a directory as a multi-file OME-TIFF if it has the members of one, and otherwise as one TIFF per channel. */
function openTiffDirectory(path: string, fragment: PathFragment): Image {
  const openChannels = (options?: TiffOptions) =>
    openChannelDirectory(path, (file) => detectFormatAndOpen([createTiffFormat(options)], file, "a channel"));
  try {
    return openChannels();
  } catch (error) {
    if (!(error instanceof MultiFileMemberError)) throw error;
    const fileSet = new OmeFileSet(path);
    return fileSet.series.length > 0 ? fileSet.open(fragment) : openChannels({ ignoreOmeXml: true });
  }
}

const TIFF_DIRECTORY_FORMAT: DirectoryFormat<Image> = {
  name: "a directory of TIFFs",
  matchesDirectory: () => true,
  open: openTiffDirectory,
};

/**
 * Opens a multichannel image from a TIFF (including OME-TIFF, ImageJ and QPTIFF), PNG, IMC `.mcd` or IMC `.txt` file,
 * an OME-Zarr directory, or a directory with one TIFF per channel or with a multi-file OME-TIFF. The format is detected
 * from the content, not the extension.
 *
 * The call is synchronous, so that a thread that joins a parallel job can reopen the image. Except for PNG, pixels are
 * not decoded until `Image.read` is called. No file stays open, so the image needs no closing. In a module, use an
 * `image` input instead, so that the file is part of the cache key.
 *
 * @param path Path of the file or directory. It may end with a `#` fragment that selects planes, a series or an
 * acquisition, as in `slide.ome.tif#z=2` or `slide.mcd#id=3`. Indices start at 1.
 * @returns The image's dimensions, channel names and pixel size, with a `read` method that returns one window of one
 * channel. `read` throws an `InputError` if the pixel data is damaged.
 * @throws {InputError} If the format is unsupported, the metadata is damaged or truncated, the fragment is invalid, or
 * the file has several images or non-spatial axes and the fragment does not select among them.
 * @throws {Error} The error from `node:fs`, such as `ENOENT`, if `path` does not exist or cannot be read.
 */
export function openImage(path: string): Image {
  return detectFormatAndOpen(
    [
      createTiffFormat(),
      PNG_IMAGE_FORMAT,
      MCD_IMAGE_FORMAT,
      IMC_TEXT_IMAGE_FORMAT,
      ZARR_IMAGE_FORMAT,
      TIFF_DIRECTORY_FORMAT,
    ],
    path,
    "an image",
  );
}
