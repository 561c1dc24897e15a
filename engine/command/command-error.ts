/** An expected failure of a command's task, which is reported without a stack trace. */
export class CommandError extends Error {
  override name = "CommandError";
}
