import type { Window } from "../../modules/data/image.ts";
import { readDownsampled, selectSource } from "./downsample.ts";
import { openPyramid } from "./open-pyramid.ts";

export interface PixelRequest {
  readonly path: string;
  readonly version: string;
  readonly channel: number;
  readonly level: number;
  readonly window: Window;
}

/** The entry point of the threads that decode images, which keep the server's main thread responsive. */
export default async function readPixels({
  path,
  version,
  channel,
  level,
  window,
}: PixelRequest): Promise<Float32Array> {
  const sources = await openPyramid(path, version);
  return readDownsampled(selectSource(sources, level), sources[0], channel, level, window);
}
