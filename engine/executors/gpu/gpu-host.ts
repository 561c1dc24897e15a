/**
 * Entry point of the process that owns the GPU device. It exits when the device is lost or the coordinator disconnects.
 */
import {
  createStorageBuffer,
  type GpuBufferMap,
  type GpuDeviceHandle,
  openGpuDevice,
  runGpuProgram,
  withErrorScopes,
} from "./device.ts";
import type { GpuHostRequest, GpuResponse } from "./messages.ts";

const buffersByBatch = new Map<number, GpuBufferMap>();
let devicePromise: Promise<GpuDeviceHandle> | undefined;

async function openMonitoredDevice(): Promise<GpuDeviceHandle> {
  const result = await openGpuDevice();
  void result.device.lost.then(({ message }) => {
    console.error(`The GPU device was lost: ${message}`);
    process.exit(1);
  });
  return result;
}

async function handleRequest({ batchId, request }: GpuHostRequest): Promise<unknown> {
  devicePromise ??= openMonitoredDevice();
  const { device, adapter } = await devicePromise;
  const persistentBuffers: GpuBufferMap = buffersByBatch.get(batchId) ?? new Map();
  buffersByBatch.set(batchId, persistentBuffers);
  switch (request.kind) {
    case "adapter":
      return adapter;
    case "keep":
      return withErrorScopes(
        device,
        async () => void persistentBuffers.set(request.name, createStorageBuffer(device, request.contents)),
      );
    case "run":
      return withErrorScopes(device, () => runGpuProgram(device, request.program, persistentBuffers));
    case "release":
      for (const buffer of persistentBuffers.values()) buffer.destroy();
      buffersByBatch.delete(batchId);
  }
}

// Requests are handled serially, so that the device holds the buffers of only one program at a time.
let previousRequest: Promise<unknown> = Promise.resolve();
process.on("message", (hostRequest: GpuHostRequest) => {
  previousRequest = previousRequest.then(async () => {
    const response: GpuResponse = await handleRequest(hostRequest).then(
      (value) => ({ value }),
      ({ name, message }: Error) => ({ error: { name, message } }),
    );
    process.send?.(response, () => undefined);
  });
});
process.on("disconnect", () => process.exit());
// Ctrl-C sends SIGINT to the whole process group. This process ignores it, because the coordinator handles shutdown.
process.on("SIGINT", () => undefined);
