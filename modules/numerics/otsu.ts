/**
 * Returns the number of leading elements of the ascending `values` that form the lower class under Otsu's criterion,
 * which maximizes the variance between two classes. Equal values are never separated. Returns `values.length` if all
 * values are equal.
 */
export function findOtsuSplit(values: Float64Array, weights?: Float64Array): number {
  let [totalWeight, totalSum] = [0, 0];
  for (let index = 0; index < values.length; index++) {
    const weight = weights ? weights[index] : 1;
    totalWeight += weight;
    totalSum += weight * values[index];
  }
  let [lowerWeight, lowerSum, bestVariance, bestCount] = [0, 0, 0, values.length];
  for (let index = 0; index + 1 < values.length; index++) {
    const weight = weights ? weights[index] : 1;
    lowerWeight += weight;
    lowerSum += weight * values[index];
    const upperWeight = totalWeight - lowerWeight;
    if (values[index] === values[index + 1] || lowerWeight === 0 || upperWeight < 1e-9 * totalWeight) continue;
    const variance = (lowerSum / lowerWeight - (totalSum - lowerSum) / upperWeight) ** 2 * lowerWeight * upperWeight;
    if (variance > bestVariance) {
      bestVariance = variance;
      bestCount = index + 1;
    }
  }
  return bestCount;
}
