import { findOtsuSplit } from "../../numerics/otsu.ts";
import { median, sum } from "../../numerics/statistics.ts";
import { CLASSIFIED_CELL_COUNT, predictPositiveFractions, WORDS_PER_SAMPLE } from "./expected-fractions.ts";
import { MIN_SPARSE_FRACTION } from "./marker-scale.ts";
import {
  BIN_COUNT,
  fitShiftedTemplates,
  MAX_SHIFT,
  type SampleHistogram,
  SHIFT_COUNT,
  type ShiftFits,
  SIGNAL_BIN_COUNT,
  type Template,
} from "./shift-fits.ts";

/** The width of a histogram bin, and the spacing of candidate gains, in natural log units. */
const BIN_WIDTH = 0.125;
const SMOOTHING_KERNEL = [1, 6, 15, 20, 15, 6, 1].map((weight) => weight / 64);
/** The scale of the logistic transition between the negative and positive parts of a template, in log units. */
const TRANSITION_SCALE = 0.3;
/** The density that every bin of a template has at least, so that outliers have a bounded influence. */
const OUTLIER_DENSITY = 1e-4;
/**
 * Tissues differ in more than gain, so a sample counts as at most `maxCellCount` cells, and as fewer in a sparse
 * channel, which has no background peak. The first estimates align `initialQuantile` of the nonzero signals.
 */
const DENSE_SETTINGS = { maxCellCount: 500, initialQuantile: 0.2 };
const SPARSE_SETTINGS = { maxCellCount: 30, initialQuantile: 0.75 };
const ROUND_COUNT = 5;
const INITIAL_PRIOR_DEVIATION = 0.7;
/** The scale of the prior, as a multiple of the root mean square of the log gains. */
const PRIOR_SCALE_FACTOR = 0.8;
/**
 * A sample with one population fits both populations of the template, and slight differences in their shapes must not
 * decide. The mode is therefore chosen as if the sample had `cellCount` cells, under a normal prior with `deviation`
 * and with the positive fraction that its other channels predict. The gain is estimated within `radius` bins of it.
 */
const MODE_SEARCH = { cellCount: 12, deviation: 1, radius: 8 };
const MIN_PRIOR_DEVIATION = 0.05;

/** One channel's values, with the same cells as every other channel, and its floor in each sample. */
interface ChannelValues {
  readonly valuesBySample: readonly Float64Array[];
  readonly floors: Float64Array;
}

/** One channel's gain in each sample, in natural log units. A sample without values has NaN. */
export interface LogGains {
  readonly estimates: Float64Array;
  readonly standardErrors: Float64Array;
}

function findLargestSignal(values: Float64Array, floor: number): number {
  let largest = 0;
  for (let index = 0; index < values.length; index++)
    if (values[index] - floor > largest) largest = values[index] - floor;
  return largest;
}

function countZeroSignals(values: Float64Array, floor: number): number {
  let count = 0;
  for (let index = 0; index < values.length; index++) if (values[index] <= floor) count++;
  return count;
}

const binCountBuffer = new Float64Array(BIN_COUNT);

function buildHistogram(
  values: Float64Array,
  floor: number,
  largestSignal: number,
  settings: typeof DENSE_SETTINGS,
): SampleHistogram {
  const counts = binCountBuffer.fill(0);
  let zeroCount = 0;
  for (let index = 0; index < values.length; index++) {
    const signal = values[index] - floor;
    if (signal <= 0) zeroCount++;
    if (!(signal > 0)) continue;
    const position = MAX_SHIFT + Math.max(0, SIGNAL_BIN_COUNT + Math.log(signal / largestSignal) / BIN_WIDTH);
    const bin = Math.floor(position);
    counts[bin] += bin + 1 - position;
    counts[bin + 1] += position - bin;
  }
  const bins: number[] = [];
  for (let bin = 0; bin < BIN_COUNT; bin++) if (counts[bin] > 0) bins.push(bin);
  const nonzeroCount = sum(counts);
  const weight = 1 / (1 + nonzeroCount / settings.maxCellCount);
  return { bins, counts: bins.map((bin) => counts[bin]), zeroCount, nonzeroCount, weight };
}

/** Returns the position, in bins, of a quantile of the nonzero signals, or NaN if there are none. */
function findQuantile({ bins, counts }: SampleHistogram, probability: number): number {
  let remainingCount = probability * sum(counts);
  for (const [index, count] of counts.entries()) {
    if (remainingCount <= count) return bins[index] + remainingCount / count;
    remainingCount -= count;
  }
  return Number.NaN;
}

/** Pools the samples' histograms after shifting each by its log gain, and divides the result at Otsu's threshold. */
function buildTemplate(histograms: readonly SampleHistogram[], logGains: Float64Array): Template {
  const density = new Float64Array(BIN_COUNT);
  let zeroMass = 0;
  for (const [sample, { bins, counts, zeroCount, weight }] of histograms.entries()) {
    zeroMass += weight * zeroCount;
    const shift = Math.floor(logGains[sample] / BIN_WIDTH);
    const remainder = logGains[sample] / BIN_WIDTH - shift;
    for (let index = 0; index < bins.length; index++) {
      const bin = Math.min(BIN_COUNT - 1, Math.max(1, bins[index] - shift));
      density[bin] += weight * counts[index] * (1 - remainder);
      density[bin - 1] += weight * counts[index] * remainder;
    }
  }
  const smoothed = density.map((_, bin) =>
    SMOOTHING_KERNEL.reduce((total, weight, tap) => total + weight * (density[bin + tap - 3] ?? 0), 0),
  );
  const roots = smoothed.map((_, bin) => Math.exp((bin * BIN_WIDTH) / 2));
  const threshold = findOtsuSplit(roots, smoothed.with(0, smoothed[0] + zeroMass)) - 0.5;
  const positive = smoothed.map(
    (mass, bin) => mass / (1 + Math.exp(((threshold - bin) * BIN_WIDTH) / TRANSITION_SCALE)),
  );
  const positiveMass = sum(positive);
  const negativeMass = sum(smoothed) - positiveMass + zeroMass;
  const zeroProbability = zeroMass / negativeMass;
  return {
    negativeDensity: smoothed.map(
      (mass, bin) => (mass - positive[bin]) / negativeMass + OUTLIER_DENSITY * (1 - zeroProbability),
    ),
    positiveDensity: positive.map((mass) => mass / positiveMass + OUTLIER_DENSITY),
    zeroProbability,
    threshold,
    positiveFraction: positiveMass / (positiveMass + negativeMass),
  };
}

/** Returns the density of Student's t with 4 degrees of freedom, up to a factor. */
function computePriorDensity(deviation: number): number {
  const base = 1 + deviation ** 2 / 4;
  return 1 / (base * base * Math.sqrt(base));
}

const getLogGain = (shiftIndex: number) => (shiftIndex - MAX_SHIFT) * BIN_WIDTH;

/** Returns the index of the shift that fits `histogram` best under the priors of `MODE_SEARCH`. */
function findMode({ weight, nonzeroCount }: SampleHistogram, { logLikelihoods, logPriors }: ShiftFits): number {
  const modeWeight = Math.min(weight, MODE_SEARCH.cellCount / nonzeroCount);
  let mode = MAX_SHIFT;
  let maxScore = Number.NEGATIVE_INFINITY;
  for (let index = 0; index < SHIFT_COUNT; index++) {
    const score =
      modeWeight * logLikelihoods[index] + logPriors[index] - (getLogGain(index) / MODE_SEARCH.deviation) ** 2 / 2;
    if (score > maxScore) {
      maxScore = score;
      mode = index;
    }
  }
  return mode;
}

/** Estimates one channel's gains by registering its samples' histograms, under an empirical Bayes prior. */
class ChannelRegistration implements LogGains {
  readonly estimates: Float64Array;
  readonly standardErrors: Float64Array;
  readonly hasSignal: boolean;
  private readonly histograms: readonly SampleHistogram[];
  private readonly channel: ChannelValues;
  private readonly largestSignal: number;
  private threshold = 0;
  private priorDeviation = INITIAL_PRIOR_DEVIATION;

  constructor(channel: ChannelValues) {
    const { valuesBySample, floors } = channel;
    const largestSignal = valuesBySample.reduce(
      (largest, values, sample) => Math.max(largest, findLargestSignal(values, floors[sample])),
      0,
    );
    this.channel = channel;
    this.largestSignal = largestSignal;
    this.hasSignal = largestSignal > 0;
    const zeroCount = sum(valuesBySample.map((values, sample) => countZeroSignals(values, floors[sample])));
    const isSparse = zeroCount >= MIN_SPARSE_FRACTION * sum(valuesBySample.map(({ length }) => length));
    const settings = isSparse ? SPARSE_SETTINGS : DENSE_SETTINGS;
    this.histograms = valuesBySample.map((values, sample) =>
      buildHistogram(values, floors[sample], largestSignal, settings),
    );
    // Aligning one quantile makes the first template sharp whatever the gains are. Later rounds do not depend on it.
    const locations = this.histograms.map((histogram) => findQuantile(histogram, settings.initialQuantile));
    const center = median(locations.filter(Number.isFinite));
    this.estimates = Float64Array.from(
      locations,
      (location) => Math.max(-MAX_SHIFT, Math.min(MAX_SHIFT, location - center || 0)) * BIN_WIDTH,
    );
    this.standardErrors = new Float64Array(floors.length);
  }

  /** Returns a bit for each of a few cells of each sample, which is set if the cell is positive under the last update. */
  classifyCells(): Int32Array {
    const { valuesBySample, floors } = this.channel;
    const flags = new Int32Array(WORDS_PER_SAMPLE * floors.length);
    for (const [sample, values] of valuesBySample.entries()) {
      const logThreshold = (this.threshold - MAX_SHIFT - SIGNAL_BIN_COUNT) * BIN_WIDTH + this.estimates[sample];
      const threshold = floors[sample] + this.largestSignal * Math.exp(logThreshold);
      const count = Math.min(values.length, CLASSIFIED_CELL_COUNT);
      for (let index = 0; index < count; index++) {
        const isPositive = values[Math.floor((index * values.length) / count)] > threshold;
        flags[WORDS_PER_SAMPLE * sample + (index >> 5)] |= Number(isPositive) << (index & 31);
      }
    }
    return flags;
  }

  /**
   * Sets the estimates to their posterior means under a prior that is centered on `priorMeans`. `expectedFractions` has
   * each sample's prior fraction of positive cells, if it is known.
   */
  update(priorMeans: Float64Array, expectedFractions?: Float64Array): void {
    const { histograms, estimates, standardErrors } = this;
    const template = buildTemplate(histograms, estimates);
    this.threshold = template.threshold;
    fitShiftedTemplates(template, histograms, expectedFractions, (sample, fits) =>
      this.updateSample(sample, fits, priorMeans[sample]),
    );
    const center = sum(estimates) / estimates.length;
    estimates.set(estimates.map((estimate) => estimate - center));
    const squares = estimates.map(
      (estimate, sample) => (estimate - priorMeans[sample]) ** 2 + standardErrors[sample] ** 2,
    );
    this.priorDeviation = Math.max(MIN_PRIOR_DEVIATION, PRIOR_SCALE_FACTOR * Math.sqrt(sum(squares) / squares.length));
  }

  /** Sets one sample's estimate and standard error to the moments of its posterior near the mode. */
  private updateSample(sample: number, fits: ShiftFits, priorMean: number): void {
    const histogram = this.histograms[sample];
    const mode = findMode(histogram, fits);
    const first = Math.max(mode - MODE_SEARCH.radius, 0);
    const last = Math.min(mode + MODE_SEARCH.radius, SHIFT_COUNT - 1);
    let maxLogLikelihood = Number.NEGATIVE_INFINITY;
    for (let index = first; index <= last; index++)
      maxLogLikelihood = Math.max(maxLogLikelihood, fits.logLikelihoods[index]);
    let total = 0;
    let offsetSum = 0;
    let squareSum = 0;
    for (let index = first; index <= last; index++) {
      const prior = computePriorDensity((getLogGain(index) - priorMean) / this.priorDeviation);
      const weight = prior * Math.exp(histogram.weight * (fits.logLikelihoods[index] - maxLogLikelihood));
      total += weight;
      offsetSum += weight * (index - mode);
      squareSum += weight * (index - mode) ** 2;
    }
    const meanOffset = offsetSum / total;
    this.estimates[sample] = getLogGain(mode + meanOffset);
    this.standardErrors[sample] = BIN_WIDTH * Math.sqrt(Math.max(squareSum / total - meanOffset ** 2, 0));
  }
}

/**
 * Estimates the gain of each channel in each sample, with a geometric mean of 1 over the samples. A sample's log
 * signals are modeled as a shifted mixture of the cohort's negative and positive populations, in free proportions, so a
 * difference in composition is not a gain. Where that leaves a gain uncertain, it shrinks toward the sample's mean over
 * its other channels.
 */
export function estimateLogGains(channels: readonly ChannelValues[]): LogGains[] {
  const registrations = channels.map((channel) => new ChannelRegistration(channel));
  const active = registrations.filter(({ hasSignal, estimates }) => hasSignal && estimates.length > 1);
  if (active.length === 0) return registrations;
  for (const registration of active) registration.update(new Float64Array(registration.estimates.length));
  const sampleSizes = channels[0].valuesBySample.map(({ length }) => Math.min(length, CLASSIFIED_CELL_COUNT));
  for (let round = 1; round < ROUND_COUNT; round++) {
    const totals = active[0].estimates.map((_, sample) => sum(active.map(({ estimates }) => estimates[sample])));
    const fractions = predictPositiveFractions(
      active.map((registration) => registration.classifyCells()),
      sampleSizes,
    );
    for (const [index, registration] of active.entries()) {
      const priorMeans = totals.map((total, sample) => (total - registration.estimates[sample]) / active.length);
      registration.update(priorMeans, fractions[index]);
    }
  }
  return registrations;
}
