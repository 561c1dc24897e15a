import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { GpuHostRequest, GpuRequest, GpuResponse } from "./messages.ts";

/**
 * Client of the GPU host process, which all tasks of a run share. A separate process owns the device, so that a driver
 * crash does not terminate the coordinator, and so that no coordinator thread polls the device.
 */
export class SharedGpu {
  private readonly host: ChildProcess;
  private readonly hostExited: Promise<unknown>;
  private readonly pendingResolvers: ((response: GpuResponse) => void)[] = [];
  /** The error response to every request, set when the host process has exited. */
  private exitResponse?: GpuResponse;
  private hasResponded = false;

  constructor(workerUrl: string) {
    // The host's stdout is discarded, because the coordinator's stdout may be reserved for `--json` output.
    this.host = fork(new URL("gpu-host.js", workerUrl), {
      execArgv: [],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "inherit", "ipc"],
    });
    this.host.on("message", (response: GpuResponse) => {
      this.hasResponded = true;
      this.pendingResolvers.shift()?.(response);
    });
    this.hostExited = once(this.host, "close").then(
      ([status, signal]) => this.handleHostExit(signal ?? `status ${status}`),
      (error: Error) => this.handleHostExit(error.message),
    );
  }

  send(batchId: number, request: GpuRequest): Promise<GpuResponse> {
    if (this.exitResponse) return Promise.resolve(this.exitResponse);
    // A send error means that the host has exited, in which case `handleHostExit` resolves the request.
    this.host.send({ batchId, request } satisfies GpuHostRequest, () => undefined);
    return new Promise((resolve) => this.pendingResolvers.push(resolve));
  }

  async close(): Promise<void> {
    this.host.kill("SIGKILL");
    await this.hostExited;
  }

  private handleHostExit(cause: string): void {
    const error = this.hasResponded
      ? { name: "Error", message: `The GPU was lost, and the GPU host process exited with ${cause}.` }
      : {
          name: "InputError",
          message: `The GPU host process exited with ${cause} during startup. Check the driver, or use "device: cpu".`,
        };
    this.exitResponse = { error };
    for (const resolve of this.pendingResolvers.splice(0)) resolve(this.exitResponse);
  }
}
