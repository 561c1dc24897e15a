import type { Size, Window } from "../../data/image.ts";
import { cellAreas } from "../../data/mask.ts";
import { computeWorkingSize, type Predictor } from "./predictor.ts";
import { sampleSystematically } from "./sample-windows.ts";
import type { StainReader } from "./stains.ts";
import { CellTracer } from "./trace-cells.ts";

/** The typical diameter of a nucleus in micrometers, which gives a prior estimate if the pixel size is known. */
const TYPICAL_NUCLEUS_MICROMETERS = 7.3;
/** The weight of that prior, and the most by which it can change the measured log diameter. */
const [PRIOR_WEIGHT, MAX_PRIOR_SHIFT] = [0.6, 0.25];
/** The most common pixel size of multiplexed images, in micrometers, and the spread of its logarithm. */
const [COMMON_PIXEL_SIZE, PIXEL_SIZE_LOG_SPREAD] = [0.5, 0.3];
/** The target diameter of nuclei in the resized image, at the two ends of the range of noise levels. */
const HIGH_NOISE = { signalFraction: 0.94, diameter: 9.5 };
const LOW_NOISE = { signalFraction: 0.99, diameter: 14.5 };
const [MIN_ZOOM, MAX_ZOOM] = [1 / 8, 4];
/** The number of windows in which nuclei are measured, and their side in the resized image. */
const [PROBE_COUNT, PROBE_SIDE] = [6, 128];
/** The iteration ends when the estimate changes by less than this factor. */
const [CONVERGENCE_RATIO, MAX_ITERATION_COUNT] = [1.25, 5];
/** The reduction at which the nuclear stain is searched for tissue, and the normalized intensity that counts as such. */
const [COARSE_ZOOM, MIN_TISSUE_INTENSITY] = [1 / 8, 0.12];

/**
 * Returns the zoom at which nuclei of `diameter` pixels have the size that the network is best at. That size is smaller
 * in a noisy image, where averaging pixels gains more than the lost detail costs.
 */
export function computeZoom({ signalFraction }: StainReader, diameter: number): number {
  const signalWeight = Math.min(
    Math.max((signalFraction - HIGH_NOISE.signalFraction) / (LOW_NOISE.signalFraction - HIGH_NOISE.signalFraction), 0),
    1,
  );
  const targetDiameter = HIGH_NOISE.diameter + signalWeight * (LOW_NOISE.diameter - HIGH_NOISE.diameter);
  return clampZoom(targetDiameter / diameter);
}

const clampZoom = (zoom: number) => Math.min(Math.max(zoom, MIN_ZOOM), MAX_ZOOM);

/** Returns points on nuclei that are spread over the tissue, as fractions of the image's width and height. */
function selectProbeCenters(stains: StainReader): [x: number, y: number][] {
  const { image } = stains;
  const size = { width: Math.ceil(image.width * COARSE_ZOOM), height: Math.ceil(image.height * COARSE_ZOOM) };
  const centers = stains.sampleWindows.flatMap((window) => {
    const [x, y] = [Math.floor(window.x * COARSE_ZOOM), Math.floor(window.y * COARSE_ZOOM)];
    const [width, height] = [Math.ceil(window.width * COARSE_ZOOM), Math.ceil(window.height * COARSE_ZOOM)];
    return Array.from(stains.readStain(0, size, { x, y, width, height }), (intensity, pixel) => ({
      x: (x + (pixel % width) + 0.5) / size.width,
      y: (y + Math.floor(pixel / width) + 0.5) / size.height,
      weight: intensity > MIN_TISSUE_INTENSITY ? 1 : 1e-9,
    }));
  });
  const weights = centers.map(({ weight }) => weight);
  return sampleSystematically(weights, PROBE_COUNT).map((index) => [centers[index].x, centers[index].y]);
}

function listProbeWindows(centers: readonly [x: number, y: number][], size: Size): Window[] {
  if (size.width * size.height <= PROBE_COUNT * PROBE_SIDE ** 2) return [{ x: 0, y: 0, ...size }];
  const [width, height] = [Math.min(PROBE_SIDE, size.width), Math.min(PROBE_SIDE, size.height)];
  const getStart = (center: number, length: number, limit: number) =>
    Math.min(Math.max(Math.round(center * limit - length / 2), 0), limit - length);
  return centers.map(([x, y]) => ({
    x: getStart(x, width, size.width),
    y: getStart(y, height, size.height),
    width,
    height,
  }));
}

/**
 * Moves a measured `diameter` toward that of a typical nucleus, so that a field that is dominated by unusually large or
 * small cells does not lose its other cells. If `pixelSize` is unknown, the prior assumes `COMMON_PIXEL_SIZE`, and its
 * weight vanishes as the measurement contradicts that assumption.
 */
export function applyDiameterPrior(diameter: number, pixelSize: number | undefined): number {
  const logRatio = Math.log(TYPICAL_NUCLEUS_MICROMETERS / (pixelSize ?? COMMON_PIXEL_SIZE) / diameter);
  const squaredDeviation = (logRatio / PIXEL_SIZE_LOG_SPREAD) ** 2;
  const plausibility = pixelSize ? 1 : Math.exp(-(squaredDeviation ** 2) / 4);
  const shift = plausibility * PRIOR_WEIGHT * logRatio;
  return diameter * Math.exp(Math.min(Math.max(shift, -MAX_PRIOR_SHIFT), MAX_PRIOR_SHIFT));
}

/**
 * Estimates the typical diameter of the image's nuclei, in pixels. It segments a few small windows, measures their
 * nuclei, and repeats at the zoom that these imply until the estimate settles. The windows always have the finer scale
 * of a low-noise image, since nuclei that merge at a coarse scale would lead to a coarser one still.
 */
export function estimateNucleusDiameter(
  stains: StainReader,
  predictor: Predictor,
  pixelSize: number | undefined,
): number {
  const { image } = stains;
  const centers = selectProbeCenters(stains);
  let diameter = TYPICAL_NUCLEUS_MICROMETERS / (pixelSize ?? COMMON_PIXEL_SIZE);
  for (let iteration = 0, trialDiameter = diameter; iteration < MAX_ITERATION_COUNT; iteration++) {
    const size = computeWorkingSize(image, clampZoom(LOW_NOISE.diameter / trialDiameter));
    const pixelArea = (image.width * image.height) / (size.width * size.height);
    const diameters = listProbeWindows(centers, size).flatMap((window) => {
      const tracer = new CellTracer(window, window);
      tracer.addBand({ ...predictor.predict(stains, size, window, 0), x: 0, y: 0 });
      return Array.from(cellAreas(tracer.finish().nuclei), (area) => 2 * Math.sqrt((area * pixelArea) / Math.PI));
    });
    if (diameters.length === 0) {
      // The nuclei may be too large for the network to recognize. If no scale shows any, the estimate stays as it was.
      trialDiameter *= 2;
      continue;
    }
    // Weighting the median by diameter makes it insensitive to fragments.
    diameters.sort((a, b) => a - b);
    diameter = diameters[sampleSystematically(diameters, 1)[0]];
    if (Math.max(diameter / trialDiameter, trialDiameter / diameter) < CONVERGENCE_RATIO) break;
    trialDiameter = diameter;
  }
  return applyDiameterPrior(diameter, pixelSize);
}
