// Each workgroup compares a block of one group's queries with the groups on that group's route (see ../search.ts), one
// tile of candidates at a time. Single precision is used only as a filter. Pairs that pass are measured on the grid in
// exact integers and retained as in ../candidate-list.as.ts, so a list contains every possible neighbor.
//
// The filter is conservative on any device. Its inputs are grid coordinates, which are integers below 2^15, so no value
// overflows or is subnormal at any data scale. It only adds, subtracts and multiplies, and WGSL allows each result to
// round in either direction (with relative error at most u = 2^-23), in any order, fused or not. A pair within radius r
// satisfies q·c ≥ (|q|² + |c|² - r²) / 2. That test is one sum of 3·width + 1 terms whose magnitudes total at most T =
// |q|² + |c|² + r², and no term is rounded more than 3·width + 4 times. The error is therefore below (4·width + 6)·u·T,
// and the thresholds are lowered by tolerance·T / 2 = (4·width + 32)·u·T. Division and sqrt, for which WGSL guarantees
// less accuracy, are not used.

/** Number of queries per block, and of candidates per tile. */
export const BLOCK_SIZE = 128;
/** A radius that exceeds every distance on the grid, and whose square fits in 32 bits. */
export const UNBOUNDED_RADIUS = 65_535;

export const KNN_SHADER = /* wgsl */ `
const BLOCK_SIZE = ${BLOCK_SIZE}u;
const REJECT_THRESHOLD = 1e30;

struct Settings {
  vectorCount: u32, // Number of packed vectors of 8 coordinates per point
  neighborCount: u32,
  trimThreshold: u32,
  doubleMargin: u32,
  queryCount: u32,
  firstRouteIndex: u32,
  endRouteIndex: u32,
  segmentFirst: u32, // Range of the positions in "candidates"
  segmentEnd: u32,
  isLast: u32,
}
struct Block { first: u32, count: u32, route: u32 }
struct RouteEntry { first: u32, end: u32, minDistance: u32 }
// A radius of 0 deactivates a query, which the CPU then searches.
struct State { count: u32, radius: u32 }

@group(0) @binding(0) var<uniform> settings: Settings;
@group(0) @binding(1) var<storage> candidates: array<vec4i>;
@group(0) @binding(2) var<storage> queries: array<vec4i>;
@group(0) @binding(3) var<storage> blocks: array<Block>;
@group(0) @binding(4) var<storage> routes: array<RouteEntry>;
@group(0) @binding(5) var<storage, read_write> states: array<State>;
// The candidate lists are interleaved: entry i of a query's list is at index i * queryCount + query.
@group(0) @binding(6) var<storage, read_write> positions: array<u32>;
@group(0) @binding(7) var<storage, read_write> squares: array<u32>;

// Eight coordinates of each query in the block, then of each candidate in the tile. Each thread loads one point.
var<workgroup> coordinates: array<array<f32, 2 * BLOCK_SIZE>, 8>;
// A pair passes the filter if its dot product is at least the sum of its two thresholds.
var<workgroup> thresholds: array<f32, 2 * BLOCK_SIZE>;
var<workgroup> counts: array<atomic<u32>, BLOCK_SIZE>;
var<workgroup> radii: array<u32, BLOCK_SIZE>;
var<workgroup> maxRadius: atomic<u32>;
var<workgroup> isFull: atomic<u32>;

fn unpackLowHalves(packed: vec4i) -> vec4i { return (packed << vec4u(16)) >> vec4u(16); }
fn unpackHighHalves(packed: vec4i) -> vec4i { return packed >> vec4u(16); }

fn getEntryIndex(query: u32, index: u32) -> u32 { return index * settings.queryCount + query; }

fn computeSquaredDistance(query: u32, candidate: u32) -> u32 {
  var sum = 0u;
  for (var vectorIndex = 0u; vectorIndex < settings.vectorCount; vectorIndex++) {
    let a = queries[query * settings.vectorCount + vectorIndex];
    let b = candidates[candidate * settings.vectorCount + vectorIndex];
    let low = vec4u(abs(unpackLowHalves(a) - unpackLowHalves(b)));
    let high = vec4u(abs(unpackHighHalves(a) - unpackHighHalves(b)));
    sum += dot(low, low) + dot(high, high);
  }
  return sum;
}

// Copies one packed vector of this thread's point to workgroup memory, and returns the vector's squared norm.
fn loadVector(thread: u32, point: u32, vectorIndex: u32) -> f32 {
  var packed: vec4i;
  if (thread < BLOCK_SIZE) { packed = queries[point * settings.vectorCount + vectorIndex]; }
  else { packed = candidates[point * settings.vectorCount + vectorIndex]; }
  let low = vec4f(unpackLowHalves(packed));
  let high = vec4f(unpackHighHalves(packed));
  for (var lane = 0u; lane < 4; lane++) {
    coordinates[lane][thread] = low[lane];
    coordinates[lane + 4][thread] = high[lane];
  }
  return dot(low, low) + dot(high, high);
}

fn computeThreshold(thread: u32, norm: f32, candidateCount: u32) -> f32 {
  let tolerance = f32(8 * settings.vectorCount + 8) * 0x1p-20;
  if (thread >= BLOCK_SIZE) {
    return select(REJECT_THRESHOLD, norm * (1 - tolerance) * 0.5, thread - BLOCK_SIZE < candidateCount);
  }
  let radius = f32(radii[thread]);
  return select(REJECT_THRESHOLD, (norm * (1 - tolerance) - radius * radius * (1 + tolerance)) * 0.5, radius > 0);
}

fn loadFourCoordinates(axis: u32, i: u32) -> vec4f {
  return vec4f(coordinates[axis][i], coordinates[axis][i + 1], coordinates[axis][i + 2], coordinates[axis][i + 3]);
}

fn outerProduct(query: vec4f, candidate: vec4f) -> mat4x4f {
  return mat4x4f(query.x * candidate, query.y * candidate, query.z * candidate, query.w * candidate);
}

// Returns a bitmask of the pairs that pass the filter, at bit 4 · query + candidate.
fn filterPairs(products: mat4x4f, query: u32, candidate: u32) -> u32 {
  let candidateThresholds = vec4f(
    thresholds[candidate], thresholds[candidate + 1], thresholds[candidate + 2], thresholds[candidate + 3]
  );
  let bits = vec4u(1, 2, 4, 8);
  return dot(vec4u(products[0] >= candidateThresholds + thresholds[query]), bits)
    | (dot(vec4u(products[1] >= candidateThresholds + thresholds[query + 1]), bits) << 4)
    | (dot(vec4u(products[2] >= candidateThresholds + thresholds[query + 2]), bits) << 8)
    | (dot(vec4u(products[3] >= candidateThresholds + thresholds[query + 3]), bits) << 12);
}

// Appends the hits that are within the query's radius. The high 16 bits refer to the second half of the tile.
fn appendHits(hits: u32, block: Block, firstMember: u32, firstPosition: u32) {
  for (var remainingHits = hits; remainingHits != 0; remainingHits &= remainingHits - 1) {
    let bit = firstTrailingBit(remainingHits);
    let member = firstMember + (bit / 4) % 4;
    let position = firstPosition + bit % 4 + (bit / 16) * (BLOCK_SIZE / 2);
    let square = computeSquaredDistance(block.first + member, position - settings.segmentFirst);
    if (square > radii[member] * radii[member]) { continue; }
    let index = atomicAdd(&counts[member], 1);
    positions[getEntryIndex(block.first + member, index)] = position;
    squares[getEntryIndex(block.first + member, index)] = square;
    if (index + 1 >= settings.trimThreshold) { atomicStore(&isFull, 1); }
  }
}

// Scans one tile. Each thread accumulates 8 × 8 dot products in registers: four points from each half of the block
// times four points from each half of the tile.
fn scanTile(thread: u32, block: Block, first: u32, count: u32) {
  let query = 4 * (thread / 16);
  let candidate = BLOCK_SIZE + 4 * (thread % 16);
  let point = select(
    first - settings.segmentFirst + min(thread - BLOCK_SIZE, count - 1),
    block.first + min(thread, block.count - 1),
    thread < BLOCK_SIZE
  );
  var norm = 0f;
  var lowLow = mat4x4f();
  var lowHigh = mat4x4f();
  var highLow = mat4x4f();
  var highHigh = mat4x4f();
  for (var vectorIndex = 0u; vectorIndex < settings.vectorCount; vectorIndex++) {
    norm += loadVector(thread, point, vectorIndex);
    if (vectorIndex + 1 == settings.vectorCount) { thresholds[thread] = computeThreshold(thread, norm, count); }
    workgroupBarrier();
    for (var axis = 0u; axis < 8; axis++) {
      let lowQueries = loadFourCoordinates(axis, query);
      let highQueries = loadFourCoordinates(axis, query + BLOCK_SIZE / 2);
      let lowCandidates = loadFourCoordinates(axis, candidate);
      let highCandidates = loadFourCoordinates(axis, candidate + BLOCK_SIZE / 2);
      lowLow += outerProduct(lowQueries, lowCandidates);
      lowHigh += outerProduct(lowQueries, highCandidates);
      highLow += outerProduct(highQueries, lowCandidates);
      highHigh += outerProduct(highQueries, highCandidates);
    }
    workgroupBarrier();
  }
  let highQuery = query + BLOCK_SIZE / 2;
  let highCandidate = candidate + BLOCK_SIZE / 2;
  let position = first + candidate - BLOCK_SIZE;
  let lowHits = filterPairs(lowLow, query, candidate) | (filterPairs(lowHigh, query, highCandidate) << 16);
  appendHits(lowHits, block, query, position);
  let highHits = filterPairs(highLow, highQuery, candidate) | (filterPairs(highHigh, highQuery, highCandidate) << 16);
  appendHits(highHits, block, highQuery, position);
}

// Returns, by bisection, a bound on at least neighborCount of the list's squared distances, and on few others.
fn findDistanceBound(query: u32, count: u32) -> u32 {
  var low = 0u;
  var high = 0u;
  for (var index = 0u; index < count; index++) { high = max(high, squares[getEntryIndex(query, index)]); }
  while (low < high) {
    let middle = low + (high - low) / 2;
    var withinCount = 0u;
    for (var index = 0u; index < count; index++) { withinCount += u32(squares[getEntryIndex(query, index)] <= middle); }
    if (withinCount < settings.neighborCount) { low = middle + 1; continue; }
    high = middle;
    if (withinCount <= settings.neighborCount + settings.neighborCount / 32) { break; }
  }
  return high;
}

// Returns the smallest integer whose square exceeds the argument.
fn computeSqrtUpperBound(square: u32) -> u32 {
  var root = 0u;
  for (var bit = 1u << 15; bit != 0; bit >>= 1) {
    if ((root | bit) * (root | bit) <= square) { root |= bit; }
  }
  return root + 1;
}

// Reduces a query's radius and removes the candidates outside it. Deactivates the query if ties keep its list full.
fn trimList(member: u32, query: u32) {
  let count = atomicLoad(&counts[member]);
  if (count < settings.neighborCount) { return; }
  let radius = min(radii[member], computeSqrtUpperBound(findDistanceBound(query, count)) + settings.doubleMargin);
  var retainedCount = 0u;
  for (var index = 0u; index < count; index++) {
    let square = squares[getEntryIndex(query, index)];
    if (square > radius * radius) { continue; }
    squares[getEntryIndex(query, retainedCount)] = square;
    positions[getEntryIndex(query, retainedCount)] = positions[getEntryIndex(query, index)];
    retainedCount++;
  }
  let isActive = retainedCount + 8 < settings.trimThreshold;
  atomicStore(&counts[member], select(0, retainedCount, isActive));
  radii[member] = select(0, radius, isActive);
}

// Trims all lists of the block at once, which keeps control flow uniform. Returns the maximum radius.
fn trimAllLists(thread: u32, block: Block) -> u32 {
  if (thread == 0) {
    atomicStore(&isFull, 0);
    atomicStore(&maxRadius, 0);
  }
  storageBarrier();
  workgroupBarrier();
  if (thread < block.count) {
    trimList(thread, block.first + thread);
    atomicMax(&maxRadius, radii[thread]);
  }
  storageBarrier();
  return workgroupUniformLoad(&maxRadius);
}

// Invariant: before each tile, every list is shorter than trimThreshold, and its capacity is one tile more.
@compute @workgroup_size(2 * BLOCK_SIZE)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let block = blocks[workgroup.x];
  if (thread < block.count) {
    let state = states[block.first + thread];
    atomicStore(&counts[thread], state.count);
    radii[thread] = state.radius;
    atomicMax(&maxRadius, state.radius);
  }
  var blockRadius = workgroupUniformLoad(&maxRadius);
  for (var routeIndex = settings.firstRouteIndex; routeIndex < settings.endRouteIndex; routeIndex++) {
    let entry = routes[block.route + routeIndex];
    if (entry.first < settings.segmentFirst || entry.first >= settings.segmentEnd) { continue; }
    for (var first = entry.first; first < entry.end && entry.minDistance < blockRadius; first += BLOCK_SIZE) {
      scanTile(thread, block, first, min(BLOCK_SIZE, entry.end - first));
      if (workgroupUniformLoad(&isFull) != 0) { blockRadius = trimAllLists(thread, block); }
    }
  }
  if (settings.isLast != 0) { trimAllLists(thread, block); }
  if (thread < block.count) { states[block.first + thread] = State(atomicLoad(&counts[thread]), radii[thread]); }
}
`;
