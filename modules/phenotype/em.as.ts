// This kernel runs expectation-maximization (EM) for a Gaussian mixture on binned values. A bin is three f64 values:
// count, mean and variance. A component is also three f64 values: log count, mean and log variance. The logarithms make
// the parameters unconstrained.

const TRIPLE_BYTES: usize = 24;

function loadField(triple: usize, field: usize): f64 {
  return load<f64>(triple + 8 * field);
}

function storeTriple(triple: usize, first: f64, second: f64, third: f64): void {
  store<f64>(triple, first);
  store<f64>(triple, second, 8);
  store<f64>(triple, third, 16);
}

/**
 * Runs the E-step for `bin`, and returns the bin's log density. For each component, the function adds to `sums` the
 * responsibility-weighted count, deviation from the component's mean, and squared deviation. `densityTerms` contains
 * each component's log scale and half precision, followed by scratch space for the component's density.
 */
function accumulateResponsibilities(
  bin: usize,
  mixture: usize,
  mixtureBytes: usize,
  densityTerms: usize,
  sums: usize,
): f64 {
  let maxLogDensity: f64 = Number.NEGATIVE_INFINITY;
  for (let component: usize = 0; component < mixtureBytes; component += TRIPLE_BYTES) {
    const offset = loadField(bin, 1) - loadField(mixture + component, 1);
    const logDensity =
      loadField(densityTerms + component, 0) -
      loadField(densityTerms + component, 1) * (offset * offset + loadField(bin, 2));
    store<f64>(densityTerms + component, logDensity, 16);
    maxLogDensity = max(maxLogDensity, logDensity);
  }
  let total: f64 = 0;
  for (let component: usize = 0; component < mixtureBytes; component += TRIPLE_BYTES) {
    const density = Math.exp(loadField(densityTerms + component, 2) - maxLogDensity);
    store<f64>(densityTerms + component, density, 16);
    total += density;
  }
  for (let component: usize = 0; component < mixtureBytes; component += TRIPLE_BYTES) {
    const responsibility = (loadField(bin, 0) / total) * loadField(densityTerms + component, 2);
    const offset = loadField(bin, 1) - loadField(mixture + component, 1);
    const sum = sums + component;
    storeTriple(
      sum,
      loadField(sum, 0) + responsibility,
      loadField(sum, 1) + responsibility * offset,
      loadField(sum, 2) + responsibility * (offset * offset + loadField(bin, 2)),
    );
  }
  return maxLogDensity + Math.log(total);
}

/**
 * Writes the result of one EM iteration to `destination`. Returns the mean log-likelihood of `source`, without the
 * constant term -log(2π)/2.
 */
function runEmStep(
  bins: usize,
  end: usize,
  source: usize,
  destination: usize,
  mixtureBytes: usize,
  densityTerms: usize,
  minVariance: f64,
): f64 {
  let totalWeight: f64 = 0;
  for (let component: usize = 0; component < mixtureBytes; component += TRIPLE_BYTES) {
    storeTriple(
      densityTerms + component,
      loadField(source + component, 0) - loadField(source + component, 2) / 2,
      Math.exp(-loadField(source + component, 2)) / 2,
      0,
    );
    storeTriple(destination + component, 0, 0, 0);
    totalWeight += Math.exp(loadField(source + component, 0));
  }
  let cellCount: f64 = 0;
  let total: f64 = 0;
  for (let bin = bins; bin < end; bin += TRIPLE_BYTES) {
    cellCount += loadField(bin, 0);
    total += loadField(bin, 0) * accumulateResponsibilities(bin, source, mixtureBytes, densityTerms, destination);
  }
  for (let component: usize = 0; component < mixtureBytes; component += TRIPLE_BYTES) {
    const count = loadField(destination + component, 0) + 1e-12;
    const shift = loadField(destination + component, 1) / count;
    const variance = max(minVariance, loadField(destination + component, 2) / count - shift * shift);
    storeTriple(destination + component, Math.log(count), loadField(source + component, 1) + shift, Math.log(variance));
  }
  return total / cellCount - Math.log(totalWeight);
}

/**
 * Writes to `destination` the SQUAREM extrapolation (Varadhan and Roland) of the EM iterates `start`, `first` and
 * `second`, with a step length of at most `maxStepLength`.
 */
function extrapolateParameters(
  start: usize,
  first: usize,
  second: usize,
  destination: usize,
  mixtureBytes: usize,
  maxStepLength: f64,
): void {
  let firstSquaredNorm: f64 = 0;
  let secondSquaredNorm: f64 = 0;
  for (let field: usize = 0; field < mixtureBytes / 8; field++) {
    const firstDifference = loadField(first, field) - loadField(start, field);
    const secondDifference = loadField(second, field) - loadField(first, field) - firstDifference;
    firstSquaredNorm += firstDifference * firstDifference;
    secondSquaredNorm += secondDifference * secondDifference;
  }
  const stepLength =
    secondSquaredNorm > 0 ? min(maxStepLength, max(1.0, Math.sqrt(firstSquaredNorm / secondSquaredNorm))) : 1.0;
  for (let field: usize = 0; field < mixtureBytes / 8; field++) {
    const firstDifference = loadField(first, field) - loadField(start, field);
    const secondDifference = loadField(second, field) - loadField(first, field) - firstDifference;
    store<f64>(
      destination + 8 * field,
      loadField(start, field) + 2 * stepLength * firstDifference + stepLength * stepLength * secondDifference,
    );
  }
}

/**
 * Updates `mixture` in place to a local maximum of the likelihood, and returns its log-likelihood. EM converges slowly
 * when components overlap, so each cycle of three iterations includes a SQUAREM extrapolation. `mixture` must be
 * followed by scratch space for five more mixtures.
 */
export function fitMixtureEm(
  bins: usize,
  binCount: usize,
  mixture: usize,
  componentCount: usize,
  minVariance: f64,
  maxCycles: i32,
  tolerance: f64,
): f64 {
  const end = bins + binCount * TRIPLE_BYTES;
  const mixtureBytes = componentCount * TRIPLE_BYTES;
  const first = mixture + mixtureBytes;
  const second = first + mixtureBytes;
  const extrapolated = second + mixtureBytes;
  const stabilized = extrapolated + mixtureBytes;
  const densityTerms = stabilized + mixtureBytes;
  let previous: f64 = Number.NEGATIVE_INFINITY;
  let maxStepLength: f64 = 4;
  let logLikelihood = runEmStep(bins, end, mixture, first, mixtureBytes, densityTerms, minVariance);
  for (let cycle = 0; cycle < maxCycles && logLikelihood - previous >= tolerance; cycle++) {
    previous = logLikelihood;
    const emLogLikelihood = runEmStep(bins, end, first, second, mixtureBytes, densityTerms, minVariance);
    extrapolateParameters(mixture, first, second, extrapolated, mixtureBytes, maxStepLength);
    // An extrapolation that lowers the likelihood or overflows is rejected, so the likelihood never decreases.
    const isAccepted =
      runEmStep(bins, end, extrapolated, stabilized, mixtureBytes, densityTerms, minVariance) >= emLogLikelihood;
    memory.copy(mixture, isAccepted ? stabilized : second, mixtureBytes);
    maxStepLength = isAccepted ? maxStepLength * 2 : max(2.0, maxStepLength / 4);
    logLikelihood = runEmStep(bins, end, mixture, first, mixtureBytes, densityTerms, minVariance);
  }
  return logLikelihood;
}
