import { isAbsolute, relative } from "node:path";
import { InputError } from "./errors.ts";

/** A location in a YAML file, a sample sheet or a command-line option. */
export interface SourceLocation {
  /** The file path or command-line option, as it appears in messages. */
  readonly source: string;
  /** The base directory of relative paths in this source. */
  readonly directory: string;
  readonly line?: number;
  readonly column?: number;
}

/** A value that records its source location for error messages. */
export interface WithSourceLocation {
  readonly location: SourceLocation;
}

const MAX_REPORTED_ERRORS = 40;

/** Returns `path` relative to the working directory, or unchanged if the relative path is longer. */
export function formatPath(path: string): string {
  const relativePath = relative(process.cwd(), path) || ".";
  return isAbsolute(relativePath) || relativePath.length > path.length ? path : relativePath;
}

function formatLocation({ source, line, column }: SourceLocation): string {
  return [source, line, column].filter((part) => part !== undefined).join(":");
}

/** An InputError whose message is prefixed with a source location. */
export class SourceError extends InputError {
  constructor(location: SourceLocation, message: string) {
    super(`${formatLocation(location)}  ${message}`);
  }
}

/** Aborts an operation that depends on a value whose error is already in `Diagnostics`. */
export class AlreadyReportedError extends Error {}

/** Collects input errors, so that they are all reported together. */
export class Diagnostics {
  private readonly messages = new Set<string>();

  add(location: SourceLocation, message: string): void {
    this.record(new SourceError(location, message));
  }

  /** Records an InputError, ignores an AlreadyReportedError, and rethrows any other error. */
  record(error: unknown): undefined {
    if (error instanceof InputError) this.messages.add(error.message);
    else if (!(error instanceof AlreadyReportedError)) throw error;
  }

  /**
   * Returns the result of `callback`. If `callback` throws, this method passes the error to `record` and returns
   * undefined.
   */
  attempt<Result>(callback: () => Result): Result | undefined {
    try {
      return callback();
    } catch (error) {
      return this.record(error);
    }
  }

  throwIfAny(): void {
    if (this.messages.size === 0) return;
    const lines = [...this.messages].slice(0, MAX_REPORTED_ERRORS);
    if (this.messages.size > MAX_REPORTED_ERRORS)
      lines.push(`... and ${this.messages.size - MAX_REPORTED_ERRORS} more errors.`);
    throw new InputError(lines.join("\n"));
  }
}
