import { readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The token in the name of the heartbeat file of a job that has exited. It sorts after every timestamp. */
export const EXIT_TOKEN = "exit";
export const HEARTBEAT_NAME_PATTERN = new RegExp(String.raw`^[\d_]+@(\d+|${EXIT_TOKEN})$`);

/** The memory that Slurm allocated to a job. */
export interface AllocatedMemory {
  readonly megabytes: number;
  /** Whether the memory is proportional to the job's CPU count. */
  readonly isPerCpu: boolean;
}

const listFileNames = (directory: string) =>
  readdirSync(directory)
    .filter((name) => HEARTBEAT_NAME_PATTERN.test(name))
    .sort();

const listJobFiles = (directory: string, jobId: string) =>
  listFileNames(directory).flatMap((name) => (name.startsWith(`${jobId}@`) ? [join(directory, name)] : []));

/**
 * Creates the file `JOB_ID@TOKEN` in `directory`, and renames it with a new token every `intervalMs`. One directory
 * listing thus shows which jobs are alive, with no call to Slurm, no cached file attributes and no comparison of clocks.
 * @returns A function that stops the heartbeat and marks the job as exited.
 */
export function startHeartbeat(
  directory: string,
  jobId: string,
  intervalMs: number,
  memory: AllocatedMemory | undefined,
): () => void {
  // A requeued job restarts with the same ID.
  for (const stalePath of listJobFiles(directory, jobId)) rmSync(stalePath, { force: true });
  let path = join(directory, `${jobId}@${Date.now()}`);
  writeFileSync(path, memory ? JSON.stringify(memory) : "");
  const setToken = (token: string | number) => {
    try {
      // NFS may report an error for a rename that succeeded, so the current name is looked up after an error.
      path ||= listJobFiles(directory, jobId)[0];
      const newPath = join(directory, `${jobId}@${token}`);
      renameSync(path, newPath);
      path = newPath;
    } catch {
      path = "";
    }
  };
  const timer = setInterval(() => setToken(Date.now()), intervalMs).unref();
  return () => {
    clearInterval(timer);
    setToken(EXIT_TOKEN);
  };
}

/** Returns the current heartbeat token of each job that has started, by job ID. */
export function readHeartbeats(directory: string): Map<string, string> {
  return new Map(listFileNames(directory).map((name) => name.split("@") as [string, string]));
}

/** Returns the memory that the job `jobId` recorded in its heartbeat file, or undefined if it recorded none. */
export function readAllocatedMemory(directory: string, jobId: string): AllocatedMemory | undefined {
  try {
    return JSON.parse(readFileSync(listJobFiles(directory, jobId)[0], "utf8"));
  } catch {
    return undefined;
  }
}
