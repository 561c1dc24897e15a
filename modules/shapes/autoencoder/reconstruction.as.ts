// The decoder outputs values on a grid of knots four pixels apart. Each pixel's value is the sigmoid of the bilinear
// interpolation of the knot values.
import { exp, sumLanes, sumLanesOfFour } from "../../numerics/f32x4.as";
import { addProduct } from "./multiply.as";
import { NEW_ROW_FLAG, SHAPE_SIDE } from "./run-encoding.as";

const KNOT_ROW_BYTES: usize = 4 * (SHAPE_SIDE / 4 + 1);
/** Clamping bound that keeps gradients and their squares from becoming subnormal, which would be slow. */
const MAX_SIGMOID_INPUT: f32 = 16;

export function sigmoid(x: v128): v128 {
  const clamped = f32x4.pmin(f32x4.pmax(x, f32x4.splat(-MAX_SIGMOID_INPUT)), f32x4.splat(MAX_SIGMOID_INPUT));
  return f32x4.div(f32x4.splat(1), f32x4.add(f32x4.splat(1), inline.always(exp(f32x4.neg(clamped)))));
}

export function sigmoidDerivative(output: v128): v128 {
  return f32x4.mul(output, f32x4.sub(f32x4.splat(1), output));
}

/** Rasterizes the runs at one byte per pixel. `pixels` needs 16 bytes of padding. */
function rasterizeRuns(pixels: usize, runs: usize, end: usize): void {
  memory.fill(pixels, 0, SHAPE_SIDE * SHAPE_SIDE);
  let row = pixels - SHAPE_SIDE;
  for (let run = runs; run < end; run += 2) {
    row += (<usize>load<u8>(run) / NEW_ROW_FLAG) * SHAPE_SIDE;
    const last = row + <usize>load<u8>(run, 1);
    // The loop writes up to 15 pixels past the end of the run, and the subsequent store clears those pixels.
    for (let address = row + (<usize>load<u8>(run) % NEW_ROW_FLAG); address < last; address += 16)
      v128.store(address, i8x16.splat(1));
    v128.store(last, i8x16.splat(0));
  }
}

function loadFourPixels(address: usize): v128 {
  return f32x4.convert_i32x4_s(i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(v128.load32_zero(address))));
}

function interpolateKnots(knot: usize, xFractions: v128): v128 {
  const left = v128.load32_splat(knot);
  return addProduct(left, xFractions, f32x4.sub(v128.load32_splat(knot, 4), left));
}

function addPair(address: usize, pair: v128): void {
  v128.store64_lane(address, f32x4.add(v128.load64_zero(address), pair), 0);
}

/** Returns the squared errors of the 4 × 4 pixels between four knots, and adds half their gradient to `gradient`. */
function compareTile(knot: usize, pixels: usize, gradient: usize): v128 {
  const xFractions = f32x4(0.125, 0.375, 0.625, 0.875);
  const top = inline.always(interpolateKnots(knot, xFractions));
  const verticalDifference = f32x4.sub(inline.always(interpolateKnots(knot + KNOT_ROW_BYTES, xFractions)), top);
  let squares = f32x4.splat(0);
  let slopeSum = squares;
  let lower = squares;
  let yFraction = f32x4.splat(0.125);
  for (let row: usize = 0; row < 4; row++) {
    const output = inline.always(sigmoid(addProduct(top, yFraction, verticalDifference)));
    const error = f32x4.sub(output, inline.always(loadFourPixels(pixels + row * SHAPE_SIDE)));
    const slope = f32x4.mul(error, inline.always(sigmoidDerivative(output)));
    squares = addProduct(squares, error, error);
    slopeSum = f32x4.add(slopeSum, slope);
    lower = addProduct(lower, yFraction, slope);
    yFraction = f32x4.add(yFraction, f32x4.splat(0.25));
  }
  const upper = f32x4.sub(slopeSum, lower);
  const xComplements = f32x4(0.875, 0.625, 0.375, 0.125);
  const corners = inline.always(
    sumLanesOfFour(
      f32x4.mul(upper, xComplements),
      f32x4.mul(upper, xFractions),
      f32x4.mul(lower, xComplements),
      f32x4.mul(lower, xFractions),
    ),
  );
  inline.always(addPair(gradient, corners));
  inline.always(addPair(gradient + KNOT_ROW_BYTES, i64x2.shuffle(corners, corners, 1, 1)));
  return squares;
}

/**
 * Returns the sum of squared errors between the decoded `knots` and the shape encoded in [`runs`, `end`). Adds to
 * `gradient` half of that sum's gradient with respect to the knot values.
 */
export function computeShapeErrorAndGradient(
  knots: usize,
  runs: usize,
  end: usize,
  pixels: usize,
  gradient: usize,
): f64 {
  rasterizeRuns(pixels, runs, end);
  let total: f64 = 0;
  for (let y: usize = 0; y < SHAPE_SIDE; y += 4) {
    let squares = f32x4.splat(0);
    for (let x: usize = 0; x < SHAPE_SIDE; x += 4) {
      const knot = (y / 4) * KNOT_ROW_BYTES + x;
      squares = f32x4.add(
        squares,
        inline.always(compareTile(knots + knot, pixels + y * SHAPE_SIDE + x, gradient + knot)),
      );
    }
    total += sumLanes(squares);
  }
  return total;
}
