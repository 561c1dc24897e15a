// Square planes are `side` pixels wide, a multiple of 4, and are processed four pixels at a time.

const TEXTURE_MASK: i32 = 511;

function loadWeights(address: usize): v128 {
  return f32x4.convert_i32x4_s(i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(v128.load32_zero(address))));
}

function getAmountsAddress(amounts: usize, owner: usize): usize {
  return amounts + ((<usize>load<u16>(owner)) << 4);
}

function loadSpilloverAmounts(amounts: usize, owners: usize): v128 {
  let lanes = v128.load32_zero(inline.always(getAmountsAddress(amounts, owners)), 12);
  lanes = v128.load32_lane(inline.always(getAmountsAddress(amounts, owners + 2)), lanes, 1, 12);
  lanes = v128.load32_lane(inline.always(getAmountsAddress(amounts, owners + 4)), lanes, 2, 12);
  return v128.load32_lane(inline.always(getAmountsAddress(amounts, owners + 6)), lanes, 3, 12);
}

function loadModulation(texture: usize, intercept: f32, slope: f32, maxValue: f32): v128 {
  const value = f32x4.add(f32x4.splat(intercept), f32x4.mul(f32x4.splat(slope), v128.load(texture)));
  return f32x4.pmin(f32x4.pmax(value, f32x4.splat(0.06)), f32x4.splat(maxValue));
}

/**
 * Computes each pixel's emission as the dot product of the pixel's `weights` and its cell's `amounts`. The `coarse`
 * texture modulates the membrane, and the `fine` texture modulates the cytoplasm. Both textures are read from the
 * offset (`textureX`, `textureY`), and `textureX` must be a multiple of 4.
 */
export function computeEmission(
  emission: usize,
  side: i32,
  owners: usize,
  neighbors: usize,
  weights: usize,
  amounts: usize,
  fine: usize,
  coarse: usize,
  textureX: i32,
  textureY: i32,
  membraneIntercept: f32,
  membraneSlope: f32,
  spillover: f32,
): void {
  const area = <usize>(side * side);
  let pixel: usize = 0;
  for (let row = 0; row < side; row++) {
    for (let column = 0; column < side; column += 4, pixel += 4) {
      const textureOffset = <usize>(
        ((((textureY + row) & TEXTURE_MASK) * (TEXTURE_MASK + 1) + ((textureX + column) & TEXTURE_MASK)) << 2)
      );
      const owner = owners + 2 * pixel;
      const a = v128.load(inline.always(getAmountsAddress(amounts, owner)));
      const b = v128.load(inline.always(getAmountsAddress(amounts, owner + 2)));
      const c = v128.load(inline.always(getAmountsAddress(amounts, owner + 4)));
      const d = v128.load(inline.always(getAmountsAddress(amounts, owner + 6)));
      const lowAB = v128.shuffle<f32>(a, b, 0, 4, 1, 5);
      const lowCD = v128.shuffle<f32>(c, d, 0, 4, 1, 5);
      const highAB = v128.shuffle<f32>(a, b, 2, 6, 3, 7);
      const highCD = v128.shuffle<f32>(c, d, 2, 6, 3, 7);
      const weight = weights + pixel;
      const ownerMembrane = f32x4.mul(v128.shuffle<f32>(lowAB, lowCD, 0, 1, 4, 5), inline.always(loadWeights(weight)));
      const nucleus = f32x4.mul(v128.shuffle<f32>(lowAB, lowCD, 2, 3, 6, 7), inline.always(loadWeights(weight + area)));
      const cytoplasm = f32x4.mul(
        v128.shuffle<f32>(highAB, highCD, 0, 1, 4, 5),
        inline.always(loadWeights(weight + 2 * area)),
      );
      const matrix = f32x4.mul(
        v128.shuffle<f32>(highAB, highCD, 2, 3, 6, 7),
        inline.always(loadWeights(weight + 3 * area)),
      );
      const neighborMembrane = f32x4.mul(
        inline.always(loadSpilloverAmounts(amounts, neighbors + 2 * pixel)),
        inline.always(loadWeights(weight + 4 * area)),
      );
      const membrane = f32x4.add(ownerMembrane, f32x4.mul(neighborMembrane, f32x4.splat(spillover)));
      const modulatedMembrane = f32x4.mul(
        membrane,
        inline.always(loadModulation(coarse + textureOffset, membraneIntercept, membraneSlope, 1.6)),
      );
      const modulatedCytoplasm = f32x4.mul(
        f32x4.add(cytoplasm, matrix),
        inline.always(loadModulation(fine + textureOffset, 1, 0.3, 2)),
      );
      v128.store(emission + 4 * pixel, f32x4.add(f32x4.add(modulatedMembrane, modulatedCytoplasm), nucleus));
    }
  }
}

function addTap(sum: v128, tap: v128, before: usize, after: usize): v128 {
  return f32x4.add(sum, f32x4.mul(tap, f32x4.add(v128.load(before), v128.load(after))));
}

/**
 * Convolves `count` values of `source` with the symmetric kernel `taps[0..radius]`, and writes the result to `target`.
 * `count` must be a multiple of 16. Adjacent values along the axis are `stride` bytes apart.
 */
export function blurAxis(target: usize, source: usize, count: i32, stride: usize, taps: usize, radius: i32): void {
  for (let offset: usize = 0; offset < <usize>count * 4; offset += 64) {
    let before = source + offset;
    let after = before;
    let tap = v128.load32_splat(taps);
    let a = f32x4.mul(v128.load(before), tap);
    let b = f32x4.mul(v128.load(before, 16), tap);
    let c = f32x4.mul(v128.load(before, 32), tap);
    let d = f32x4.mul(v128.load(before, 48), tap);
    for (let step = 1; step <= radius; step++) {
      before -= stride;
      after += stride;
      tap = v128.load32_splat(taps + 4 * step);
      a = inline.always(addTap(a, tap, before, after));
      b = inline.always(addTap(b, tap, before + 16, after + 16));
      c = inline.always(addTap(c, tap, before + 32, after + 32));
      d = inline.always(addTap(d, tap, before + 48, after + 48));
    }
    v128.store(target + offset, a);
    v128.store(target + offset, b, 16);
    v128.store(target + offset, c, 32);
    v128.store(target + offset, d, 48);
  }
}

/** Returns approximately standard normal values: the standardized sum of the four bytes of each counter's hash. */
function hashToNormals(counters: v128): v128 {
  let bits = i32x4.mul(v128.xor(counters, i32x4.shr_u(counters, 16)), i32x4.splat(0x7feb352d));
  bits = i32x4.mul(v128.xor(bits, i32x4.shr_u(bits, 15)), i32x4.splat(<i32>0x846ca68b));
  bits = v128.xor(bits, i32x4.shr_u(bits, 16));
  const sums = i32x4.extadd_pairwise_i16x8_u(i16x8.extadd_pairwise_i8x16_u(bits));
  return f32x4.mul(f32x4.convert_i32x4_s(i32x4.sub(sums, i32x4.splat(510))), f32x4.splat(1 / 147.8));
}

/**
 * Converts a `size` by `size` square of `emission` to 16-bit counts, adding noise with a variance proportional to the
 * signal.
 */
export function detectPhotons(
  pixels: usize,
  size: i32,
  emission: usize,
  side: i32,
  key: i32,
  backgroundPhotons: f32,
  noise: f32,
  gain: f32,
): void {
  let counters = i32x4.add(i32x4.splat(key), i32x4(0, 1, 2, 3));
  for (let row = 0; row < size; row++) {
    for (let column = 0; column < size; column += 4) {
      const photons = f32x4.add(v128.load(emission + 4 * <usize>(row * side + column)), f32x4.splat(backgroundPhotons));
      const error = f32x4.mul(
        f32x4.mul(f32x4.sqrt(photons), f32x4.splat(noise)),
        inline.always(hashToNormals(counters)),
      );
      const counts = i32x4.trunc_sat_f32x4_s(f32x4.mul(f32x4.add(photons, error), f32x4.splat(gain)));
      v128.store64_lane(pixels + 2 * <usize>(row * size + column), i16x8.narrow_i32x4_u(counts, counts), 0);
      counters = i32x4.add(counters, i32x4.splat(4));
    }
  }
}
