/** For each `guardUserCode` call in progress, the function that rejects its promise. */
const activeCalls = new Set<(error: Error) => void>();
let originalExit = process.exit;

function rejectStalledCalls(): void {
  for (const reject of activeCalls) reject(new Error("it awaits a promise that can never settle."));
}

/**
 * Runs user code on the coordinator's thread, where it must not end the process. The promise rejects if `callback`
 * calls `process.exit`, or if the event loop empties before the result of `callback` settles.
 */
export async function guardUserCode<Result>(callback: () => Result): Promise<Awaited<Result>> {
  const { promise, reject } = Promise.withResolvers<never>();
  if (activeCalls.size === 0) {
    originalExit = process.exit;
    process.on("beforeExit", rejectStalledCalls);
    process.exit = (code) => {
      throw new Error(`it calls process.exit(${code ?? ""}).`);
    };
  }
  activeCalls.add(reject);
  try {
    return await Promise.race([callback(), promise]);
  } finally {
    activeCalls.delete(reject);
    if (activeCalls.size === 0) {
      process.off("beforeExit", rejectStalledCalls);
      process.exit = originalExit;
    }
  }
}
