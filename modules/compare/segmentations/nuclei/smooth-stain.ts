const BOX_PASS_COUNT = 3;
/** Number of rows that are transposed together, so that each write fills a cache line. */
const TRANSPOSE_ROW_COUNT = 16;

/**
 * Filters each column of `source` into `target`, with a box of side 2 * `radius` + 1 that is extended by one pixel of weight
 * `edgeWeight` at each end. Pixels beyond a column repeat its end pixel.
 */
function filterColumns(
  source: Float32Array,
  target: Float32Array,
  width: number,
  radius: number,
  edgeWeight: number,
): void {
  const height = source.length / width;
  const scale = 1 / (2 * radius + 1 + 2 * edgeWeight);
  const getRowStart = (y: number) => width * Math.min(Math.max(y, 0), height - 1);
  // Before row y, `sums` holds the box of row y - 1 without its first pixel.
  const sums = new Float64Array(width);
  for (let y = -radius; y < radius; y++)
    for (let x = 0, rowStart = getRowStart(y); x < width; x++) sums[x] += source[rowStart + x];
  for (let y = 0; y < height; y++) {
    const [before, first, last, after] = [-radius - 1, -radius, radius, radius + 1].map((dy) => getRowStart(y + dy));
    for (let x = 0; x < width; x++) {
      const sum = sums[x] + source[last + x];
      target[y * width + x] = scale * (sum + edgeWeight * (source[before + x] + source[after + x]));
      sums[x] = sum - source[first + x];
    }
  }
}

function transposePlane(source: Float32Array, target: Float32Array, width: number): void {
  const height = source.length / width;
  for (let top = 0; top < height; top += TRANSPOSE_ROW_COUNT) {
    const bottom = Math.min(top + TRANSPOSE_ROW_COUNT, height);
    for (let x = 0; x < width; x++) for (let y = top; y < bottom; y++) target[x * height + y] = source[y * width + x];
  }
}

/**
 * Returns the square root of `stain` after a Gaussian blur of `sigma` pixels, approximated by extended box filters whose
 * cost is independent of `sigma`. The square root makes shot noise equal in dim and bright nuclei. It follows the blur,
 * so that images of sparse counts keep their contrast.
 */
export function smoothStain(stain: Float32Array, width: number, sigma: number): Float32Array {
  const variance = (sigma * sigma) / BOX_PASS_COUNT;
  const radius = Math.floor((Math.sqrt(1 + 12 * variance) - 1) / 2);
  const edgeWeight = ((2 * radius + 1) * (radius * (radius + 1) - 3 * variance)) / (6 * (variance - (radius + 1) ** 2));
  let [smoothed, scratch] = [stain.slice(), new Float32Array(stain.length)];
  for (const rowLength of [width, stain.length / width]) {
    for (let pass = 0; pass < BOX_PASS_COUNT; pass++) {
      filterColumns(smoothed, scratch, rowLength, radius, edgeWeight);
      [smoothed, scratch] = [scratch, smoothed];
    }
    transposePlane(smoothed, scratch, rowLength);
    [smoothed, scratch] = [scratch, smoothed];
  }
  for (let pixel = 0; pixel < smoothed.length; pixel++) smoothed[pixel] = Math.sqrt(Math.max(smoothed[pixel], 0));
  return smoothed;
}

/**
 * Estimates the standard deviation of the noise in the result of `smoothStain` for a sigma of 1 pixel. It is inversely
 * proportional to sigma. The model is shot noise, whose variance is proportional to the intensity.
 */
export function estimateShotNoise(stain: Float32Array, width: number): number {
  let [squaredResidualSum, intensitySum] = [0, 0];
  for (let pixel = 0; pixel + width + 1 < stain.length; pixel++) {
    // This mixed difference cancels gradients, and has four times the variance of one pixel.
    squaredResidualSum += (stain[pixel] - stain[pixel + 1] - stain[pixel + width] + stain[pixel + width + 1]) ** 2;
    intensitySum += stain[pixel];
  }
  return Math.sqrt(squaredResidualSum / (4 * intensitySum) / (16 * Math.PI)) || 0;
}
