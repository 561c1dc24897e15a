/**
 * Redirects all further stdout writes, such as those of user modules, to stderr. Returns a function that prints a line
 * to the original stdout.
 */
export function redirectStdout(): (line: string) => void {
  const { stdout, stderr } = process;
  const writeToStdout = stdout.write.bind(stdout);
  stdout.write = (...args: unknown[]) => {
    Reflect.apply(stderr.write, stderr, args);
    // The function never signals backpressure, because the caller would wait for a "drain" event on stdout, whereas
    // stderr emits it.
    return true;
  };
  // Write errors are ignored, because a reader such as `head` may close the pipe early.
  stdout.on("error", () => undefined);
  return (line) => void writeToStdout(`${line}\n`);
}
