import { statSync } from "node:fs";
import { formatPath } from "../../engine/common/diagnostics.ts";
import { InputError } from "../../engine/common/errors.ts";
import { splitPart } from "../../engine/module/split-part.ts";
import type { RecordedSource } from "../../engine/records/run-graph.ts";
import { inferChannelRole } from "../../modules/data/channel-roles.ts";
import { imageFromPlanes, type Size } from "../../modules/data/image.ts";
import type { Panel } from "../../modules/data/panel.ts";
import { matchPanel, type PanelChannel } from "../../modules/data/panel-match.ts";
import { LruCache } from "../shared/lru-cache.ts";
import { encodePixels, getLevelSize, getTileWindow, type TileAddress } from "../shared/tiles.ts";
import { readDownsampled, selectSource } from "./downsample.ts";
import { openPyramid } from "./open-pyramid.ts";
import type { PixelRequest } from "./pixel-worker.ts";
import { findInputSources, type GraphTask, ignoreMissingValue, type RecordedRun } from "./recorded-run.ts";
import { type BySample, getForSample } from "./segmentations.ts";

/** Maximum pixel count of an overview: a pyramid level that is computed whole, in one pass over the image. */
const MAX_OVERVIEW_PIXELS = 6_000_000;
/** Maximum number of pixels per channel that the first picture of an image may have to decode. */
const MAX_FIRST_PICTURE_PIXELS = 12_000_000;
const MAX_CACHED_OVERVIEW_BYTES = 256 << 20;

export interface ImageInfo extends Size {
  readonly channels: readonly PanelChannel[];
  readonly pixelSize?: number;
  /** Whether showing the whole image requires decoding too many pixels for it to be the initial view. */
  readonly isOverviewSlow: boolean;
  readonly warning?: string;
}

export type PixelReader = (request: PixelRequest) => Promise<Float32Array>;

const countPixels = ({ width, height }: Size) => width * height;

function getOverviewLevel(size: Size): number {
  return Math.max(0, Math.ceil(Math.log2(countPixels(size) / MAX_OVERVIEW_PIXELS) / 2));
}

/** Returns, for each sample, the task whose image is shown: preferably one that measures cells with a panel. */
function findImageConsumers({ tasks }: RecordedRun): BySample<GraphTask> {
  const getRank = (task: GraphTask) =>
    2 * Number(task.outputTypes.cells === "table") + Number("panel" in task.inputTypes);
  const consumers: BySample<GraphTask> = new Map();
  for (const task of tasks) {
    const best = consumers.get(task.sample);
    if (findInputSources(task, "image").length === 1 && (!best || getRank(task) > getRank(best)))
      consumers.set(task.sample, task);
  }
  return consumers;
}

/** Serves each sample's image as a pyramid of tiles, whether or not its file has one. */
export class ImageStore {
  private readonly consumers: BySample<GraphTask>;
  private readonly overviews = new LruCache<Float32Array>(MAX_CACHED_OVERVIEW_BYTES, (pixels) => pixels.byteLength);
  private readonly run: RecordedRun;
  private readonly readPixels: PixelReader;

  constructor(run: RecordedRun, readPixels: PixelReader) {
    this.run = run;
    this.readPixels = readPixels;
    this.consumers = findImageConsumers(run);
  }

  /** Returns undefined if the run has no image of `sample`. Throws an `InputError` if the image cannot be opened. */
  async describeImage(sample: string): Promise<ImageInfo | undefined> {
    const task = getForSample(this.consumers, sample);
    if (!task) return undefined;
    const { source, path, sources } = await this.openSampleImage(sample);
    const [image] = sources;
    const [panelSource] = findInputSources(task, "panel");
    const panel = panelSource && (await this.run.loadValue<Panel>(panelSource).catch(ignoreMissingValue));
    const channels = matchPanel(image, panel);
    // Without a panel, every channel is a marker, but the default colors need the nuclear stain.
    const inferRole = (channel: PanelChannel) => ({ ...channel, role: inferChannelRole(channel.name) });
    return {
      ...{ width: image.width, height: image.height, pixelSize: image.pixelSize },
      channels: panel ? channels : channels.map(inferRole),
      isOverviewSlow: countPixels(selectSource(sources, getOverviewLevel(image))) > MAX_FIRST_PICTURE_PIXELS,
      warning: "file" in source ? this.describeModification(splitPart(path).path) : undefined,
    };
  }

  async readTile(sample: string, channel: number, address: TileAddress): Promise<Uint8Array> {
    const { path, version, sources } = await this.openSampleImage(sample);
    const [image] = sources;
    const window = getTileWindow(image, address);
    if (channel >= image.channels.length || countPixels(window) === 0)
      throw new InputError(`The image of sample "${sample}" has no tile ${JSON.stringify({ channel, ...address })}.`);
    const request = { path, version, channel };
    const overviewLevel = getOverviewLevel(image);
    // Tiles are read directly if the overview is too coarse, or if the file's own pyramid has a suitable level.
    if (address.level < overviewLevel || selectSource(sources, address.level) !== image)
      return encodePixels(await this.readPixels({ ...request, level: address.level, window }));
    const size = getLevelSize(image, overviewLevel);
    const pixels = await this.overviews.getOrLoad(JSON.stringify(request), () =>
      this.readPixels({ ...request, level: overviewLevel, window: { x: 0, y: 0, ...size } }),
    );
    const overview = imageFromPlanes({ ...size, channels: [""] }, [pixels]);
    return encodePixels(readDownsampled(overview, size, 0, address.level - overviewLevel, window));
  }

  private async openSampleImage(sample: string) {
    const task = getForSample(this.consumers, sample);
    if (!task) throw new InputError(`The run has no image of sample "${sample}".`);
    const source: RecordedSource = findInputSources(task, "image")[0];
    const path = this.run.getInPlacePath(source);
    const version = String(statSync(splitPart(path).path).ctimeMs);
    return { source, path, version, sources: await openPyramid(path, version) };
  }

  private describeModification(path: string): string | undefined {
    if (statSync(path).mtimeMs <= Date.parse(this.run.location.record.endedAt)) return undefined;
    return `${formatPath(path)} was modified after this run, so the cells may not match it. Rerun to update them.`;
  }
}
