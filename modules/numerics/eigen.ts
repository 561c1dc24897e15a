/** A matrix stored as an array of rows. */
type RowMatrix = Float64Array[];

/** Maximum number of QR steps per eigenvalue. Only a matrix with non-finite entries reaches this limit. */
const MAX_STEPS_PER_EIGENVALUE = 40;

export function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let index = 0; index < a.length; index++) sum += a[index] * b[index];
  return sum;
}

function addScaled(target: Float64Array, factor: number, source: Float64Array): void {
  for (let index = 0; index < source.length; index++) target[index] += factor * source[index];
}

/** Builds a symmetric matrix, calling `getEntry` only for entries on and below the diagonal. */
export function createSymmetricMatrix(size: number, getEntry: (row: number, column: number) => number): RowMatrix {
  const rows = Array.from({ length: size }, () => new Float64Array(size));
  for (let row = 0; row < size; row++) {
    for (let column = 0; column <= row; column++) rows[row][column] = rows[column][row] = getEntry(row, column);
  }
  return rows;
}

/**
 * Returns the eigenvalues of a symmetric matrix in descending order, with their unit eigenvectors. Uses Householder
 * tridiagonalization and implicit QR steps, and overwrites `matrix`.
 */
export function computeEigendecomposition(matrix: RowMatrix): { values: number[]; vectors: RowMatrix } {
  const size = matrix.length;
  const vectors = createSymmetricMatrix(size, (row, column) => Number(row === column));
  const tolerance = Number.EPSILON * matrix.reduce((largest, row, index) => Math.max(largest, Math.abs(row[index])), 0);
  // `offDiagonal[i]` is entry (i, i + 1) of the tridiagonal matrix.
  const offDiagonal = new Float64Array(size);
  for (let last = size - 1; last > 0; last--)
    offDiagonal[last - 1] = applyHouseholderReflection(matrix, vectors, last, tolerance);
  const diagonal = Float64Array.from(matrix, (row, index) => row[index]);
  for (let last = size - 1; last > 0; last--) {
    for (let step = 0; step < MAX_STEPS_PER_EIGENVALUE && Math.abs(offDiagonal[last - 1]) > tolerance; step++) {
      let first = last - 1;
      while (first > 0 && Math.abs(offDiagonal[first - 1]) > tolerance) first--;
      applyShiftedQrStep(diagonal, offDiagonal, vectors, first, last);
    }
  }
  const order = [...diagonal.keys()].sort((a, b) => diagonal[b] - diagonal[a]);
  return { values: order.map((index) => diagonal[index]), vectors: order.map((index) => vectors[index]) };
}

/** Reflects the coordinates before `last` so that row `last` has one subdiagonal entry, and returns that entry. */
function applyHouseholderReflection(matrix: RowMatrix, vectors: RowMatrix, last: number, tolerance: number): number {
  const normal = matrix[last].slice(0, last);
  const norm = Math.sqrt(dot(normal, normal));
  if (norm <= tolerance) return 0;
  const subdiagonalEntry = normal[last - 1] > 0 ? -norm : norm;
  normal[last - 1] -= subdiagonalEntry;
  const beta = 2 / dot(normal, normal);
  const update = normal.map((_, row) => beta * dot(normal, matrix[row]));
  addScaled(update, (-beta / 2) * dot(normal, update), normal);
  const projection = new Float64Array(matrix.length);
  for (let row = 0; row < last; row++) {
    addScaled(matrix[row], -normal[row], update);
    addScaled(matrix[row], -update[row], normal);
    addScaled(projection, normal[row], vectors[row]);
  }
  for (let row = 0; row < last; row++) addScaled(vectors[row], -beta * normal[row], projection);
  return subdiagonalEntry;
}

/** Applies one implicit QR step with the Wilkinson shift to rows `first` to `last` of the tridiagonal matrix. */
function applyShiftedQrStep(
  diagonal: Float64Array,
  offDiagonal: Float64Array,
  vectors: RowMatrix,
  first: number,
  last: number,
) {
  const halfDifference = (diagonal[last - 1] - diagonal[last]) / 2;
  const lastOffDiagonal = offDiagonal[last - 1];
  const shift =
    diagonal[last] -
    (lastOffDiagonal * lastOffDiagonal) /
      (halfDifference + (halfDifference < 0 ? -1 : 1) * Math.hypot(halfDifference, lastOffDiagonal));
  let pivot = diagonal[first] - shift;
  let bulge = offDiagonal[first];
  for (let index = first; index < last; index++) {
    const norm = Math.hypot(pivot, bulge);
    const cos = norm === 0 ? 1 : pivot / norm;
    const sin = norm === 0 ? 0 : bulge / norm;
    if (index > first) offDiagonal[index - 1] = norm;
    const rotatedTerm = sin * (diagonal[index + 1] - diagonal[index]) + 2 * cos * offDiagonal[index];
    diagonal[index] += sin * rotatedTerm;
    diagonal[index + 1] -= sin * rotatedTerm;
    pivot = offDiagonal[index] = cos * rotatedTerm - offDiagonal[index];
    bulge = sin * offDiagonal[index + 1];
    if (index + 1 < last) offDiagonal[index + 1] *= cos;
    applyGivensRotation(vectors[index], vectors[index + 1], cos, sin);
  }
}

function applyGivensRotation(a: Float64Array, b: Float64Array, cos: number, sin: number): void {
  for (let index = 0; index < a.length; index++) {
    const first = a[index];
    a[index] = cos * first + sin * b[index];
    b[index] = cos * b[index] - sin * first;
  }
}
