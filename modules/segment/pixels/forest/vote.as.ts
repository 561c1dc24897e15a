// A node is 16 bytes: the offset of its feature's codes, its threshold, the address of its left child (which the right
// child follows), and one probability byte per class. A leaf is its own left child, with a threshold that no code
// exceeds.

const NODE_BYTES: usize = 16;

function selectChild(node: usize, codes: usize): usize {
  return load<usize>(node, 8) + usize(u32(load<u8>(codes + load<usize>(node))) > load<u32>(node, 4)) * NODE_BYTES;
}

function addLeafProbabilities(votes: usize, leaf: usize): void {
  const probabilities = i32x4.extend_low_i16x8_u(i16x8.extend_low_i8x16_u(v128.load32_zero(leaf, 12)));
  v128.store(votes, i32x4.add(v128.load(votes), probabilities));
}

/**
 * Traverses a tree for eight pixels at once, so that their memory latencies overlap. Children have higher addresses
 * than their parents, so the sum of the addresses stops changing only when all pixels are at leaves.
 */
function traverseTree(root: usize, codes: usize, votes: usize): void {
  let a = root;
  let b = root;
  let c = root;
  let d = root;
  let e = root;
  let f = root;
  let g = root;
  let h = root;
  let sum: usize = 8 * root;
  let previousSum: usize;
  do {
    previousSum = sum;
    a = inline.always(selectChild(a, codes));
    b = inline.always(selectChild(b, codes + 1));
    c = inline.always(selectChild(c, codes + 2));
    d = inline.always(selectChild(d, codes + 3));
    e = inline.always(selectChild(e, codes + 4));
    f = inline.always(selectChild(f, codes + 5));
    g = inline.always(selectChild(g, codes + 6));
    h = inline.always(selectChild(h, codes + 7));
    sum = a + b + c + d + e + f + g + h;
  } while (sum !== previousSum);
  inline.always(addLeafProbabilities(votes, a));
  inline.always(addLeafProbabilities(votes + 16, b));
  inline.always(addLeafProbabilities(votes + 32, c));
  inline.always(addLeafProbabilities(votes + 48, d));
  inline.always(addLeafProbabilities(votes + 64, e));
  inline.always(addLeafProbabilities(votes + 80, f));
  inline.always(addLeafProbabilities(votes + 96, g));
  inline.always(addLeafProbabilities(votes + 112, h));
}

/** Sums the trees' class probabilities into four i32 per pixel in `votes`. `pixelCount` must be a multiple of 8. */
export function sumVotes(roots: usize, treeCount: usize, codes: usize, pixelCount: usize, votes: usize): void {
  memory.fill(votes, 0, pixelCount * 16);
  for (let tree: usize = 0; tree < treeCount; tree++) {
    const root = load<usize>(roots + tree * 4);
    for (let pixel: usize = 0; pixel < pixelCount; pixel += 8)
      inline.always(traverseTree(root, codes + pixel, votes + pixel * 16));
  }
}
