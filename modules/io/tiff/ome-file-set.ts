import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { InputError } from "../../../engine/module/index.ts";
import type { Image } from "../../data/image.ts";
import { readMetadataText } from "../metadata-file.ts";
import type { PathFragment } from "../path-fragment.ts";
import { type Series, selectSeries } from "../series.ts";
import { getChildElements, type XmlElement } from "../xml.ts";
import { type ImageFileDirectory, readImageFileDirectories } from "./directory.ts";
import { parseOmeXml, resolveTiffData } from "./ome.ts";
import { classifyOmeSeries, listOmeImages, type OmeImage } from "./ome-series.ts";
import { listFileReferences, listLocalImages } from "./ome-stack.ts";
import { openTiffStack } from "./open.ts";
import { listTiffFiles, TIFF_EXTENSION_PATTERN, TiffFile } from "./tiff-file.ts";

/** Returns a TIFF file's IFDs and the root element of its OME-XML. */
export function readOmeTiffMetadata(file: TiffFile): { pages: ImageFileDirectory[]; ome?: XmlElement } {
  return file.withOpenFile(() => {
    const pages = readImageFileDirectories(file);
    return { pages, ome: parseOmeXml(file.path, pages[0].readText("ImageDescription")) };
  });
}

/**
 * The images of the multi-file OME-TIFFs in one directory. Files are found by UUID, so they may have been renamed. No
 * file outside the directory is read, because the cache key covers only the directory.
 */
export class OmeFileSet {
  readonly series: Series[];
  private readonly images: OmeImage[];
  private readonly pagesByUuid = new Map<string, ImageFileDirectory[]>();
  private readonly filesByName = new Map<string, ReturnType<typeof readOmeTiffMetadata>>();
  private readonly directory: string;

  constructor(directory: string) {
    this.directory = directory;
    const documents: XmlElement[] = [];
    for (const name of listTiffFiles(directory)) {
      const metadata = readOmeTiffMetadata(new TiffFile(join(directory, name)));
      const { pages, ome } = metadata;
      this.filesByName.set(name, metadata);
      if (!ome || listLocalImages(ome)) continue;
      if (ome["@UUID"]) this.addUuid(ome["@UUID"], pages);
      documents.push(ome);
    }
    // Every member may repeat the OME-XML of its set, so documents that reference the same files are duplicates.
    const imageLists = [...documents, ...this.readCompanionFiles(documents)].map(listOmeImages);
    const distinctLists = [
      ...new Map(imageLists.map((images) => [String(images.map(listFileReferences)), images])).values(),
    ];
    this.images = distinctLists.flat();
    this.series = distinctLists.flatMap((images) => classifyOmeSeries(images));
  }

  open(fragment: PathFragment): Image {
    const { pixels } = this.images[selectSeries(this.series, fragment)];
    const stack = resolveTiffData(pixels, (data) => this.getPages(getChildElements(data, "UUID")[0]));
    if (stack) return openTiffStack(stack, fragment);
    throw new InputError(
      `${this.directory} is a multi-file OME-TIFF whose files do not have the planes or the size that its OME-XML ` +
        "describes. Copy or export it again.",
    );
  }

  /** Records the pages of the file with `uuid`. A UUID that several files share identifies none of them. */
  private addUuid(uuid: string, pages: ImageFileDirectory[]): void {
    this.pagesByUuid.set(uuid, this.pagesByUuid.has(uuid) ? [] : pages);
  }

  /** Returns the OME-XML of the companion files that the BinaryOnly elements of `documents` name, if they exist. */
  private readCompanionFiles(documents: readonly XmlElement[]): XmlElement[] {
    const references = documents.flatMap((ome) => getChildElements(ome, "BinaryOnly"));
    const names = new Set<string>();
    for (const { "@MetadataFile": name = "", "@UUID": uuid } of references) {
      if (TIFF_EXTENSION_PATTERN.test(name)) this.getPages({ "@FileName": name, "#text": uuid });
      else names.add(basename(name));
    }
    return readdirSync(this.directory)
      .filter((name) => names.has(name))
      .sort()
      .map((name) => join(this.directory, name))
      .flatMap((path) => parseOmeXml(path, readMetadataText(path) ?? "") ?? []);
  }

  /** Returns the IFDs of the file that a UUID element references, and throws if the directory lacks that file. */
  private getPages(reference: XmlElement | undefined): readonly ImageFileDirectory[] {
    const { "#text": uuid = "", "@FileName": name = uuid } = reference ?? {};
    const pages = this.pagesByUuid.get(uuid);
    if (pages?.length) return pages;
    const namedFile = this.filesByName.get(basename(name));
    // A file with the right name and another UUID is from a different image.
    if (namedFile && (!uuid || (namedFile.ome?.["@UUID"] ?? uuid) === uuid)) return namedFile.pages;
    const problem = namedFile ? "belongs to another image" : "is missing";
    throw new InputError(
      `${this.directory} is a multi-file OME-TIFF, and its file "${name}" ${problem}. Copy all of the image's files into the directory.`,
    );
  }
}
