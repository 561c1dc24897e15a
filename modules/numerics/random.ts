import { createHash } from "node:crypto";
import { Type } from "../../engine/module/index.ts";

/** A seed for {@link Random}: a number, string or boolean, or an array of seeds, such as `["shuffle", 3]`. */
export type Seed = number | string | boolean | readonly Seed[];

/**
 * Schema of a module's `seed` parameter. It accepts a number, a string or an array, and defaults to 0. Pass the
 * parameter's value to {@link Random}.
 */
export const seedParam = Type.Unsafe<Seed>({
  type: ["number", "string", "array"],
  default: 0,
  description: "The random seed: a number, a string or a list of them.",
});

/**
 * A seeded pseudorandom number generator (xoshiro128**, by Blackman and Vigna). Equal seeds produce the same sequence,
 * and different seeds produce unrelated sequences. It is not cryptographically secure.
 */
export class Random {
  private readonly state: Int32Array;

  /**
   * Initializes the state from the SHA-256 digest of the seed's JSON text.
   * @param seed Determines the sequence. `1` and `"1"` are different seeds.
   */
  constructor(seed: Seed) {
    const digest = createHash("sha256").update(JSON.stringify(seed)).digest();
    this.state = Int32Array.from([0, 4, 8, 12], (offset) => digest.readInt32LE(offset));
  }

  /**
   * Advances the generator by one step.
   * @returns A uniformly distributed integer from 0 to 2^32 - 1.
   */
  uint32(): number {
    const { state } = this;
    const scaled = Math.imul(state[1], 5);
    const result = Math.imul((scaled << 7) | (scaled >>> 25), 9);
    const shifted = state[1] << 9;
    state[2] ^= state[0];
    state[3] ^= state[1];
    state[1] ^= state[2];
    state[0] ^= state[3];
    state[2] ^= shifted;
    state[3] = (state[3] << 11) | (state[3] >>> 21);
    return result >>> 0;
  }

  /**
   * Draws from a continuous uniform distribution, with 32 bits of resolution.
   * @param low Inclusive lower bound. Defaults to 0.
   * @param high Exclusive upper bound. Defaults to 1.
   * @returns A number in the interval [`low`, `high`).
   */
  uniform(low = 0, high = 1): number {
    return low + (high - low) * (this.uint32() / 2 ** 32);
  }

  /**
   * Draws from a discrete uniform distribution.
   * @param count Number of possible values, a positive integer.
   * @returns An integer from 0 to `count` - 1.
   */
  below(count: number): number {
    return Math.floor(this.uniform() * count);
  }

  /**
   * Draws from the standard normal distribution, by the Box-Muller transform.
   * @returns A normal variate with mean 0 and standard deviation 1.
   */
  normal(): number {
    return Math.sqrt(-2 * Math.log(1 - this.uniform())) * Math.cos(2 * Math.PI * this.uniform());
  }

  /**
   * Draws a random permutation, by the Fisher-Yates shuffle.
   * @param count Length of the permutation, a non-negative integer.
   * @returns A new array of the integers from 0 to `count` - 1 in random order.
   * @throws {RangeError} If `count` is not a valid array length.
   */
  permutation(count: number): Uint32Array {
    const order = new Uint32Array(count);
    for (let index = 0; index < count; index++) {
      const swapIndex = this.below(index + 1);
      order[index] = order[swapIndex];
      order[swapIndex] = index;
    }
    return order;
  }
}
