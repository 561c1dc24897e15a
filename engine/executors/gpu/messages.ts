import type { Gpu, Program } from "../../module/gpu.ts";

export type GpuRequest =
  | { readonly kind: "adapter" | "release" }
  | { readonly kind: "keep"; readonly name: string; readonly contents: ArrayBufferView }
  | { readonly kind: "run"; readonly program: Program };

export type GpuResponse =
  { readonly value: unknown } | { readonly error: { readonly name: string; readonly message: string } };

/** A message from the coordinator to the GPU host process, which responds in request order. */
export interface GpuHostRequest {
  readonly batchId: number;
  readonly request: GpuRequest;
}

/**
 * Returns a `Gpu` proxy that forwards each method call through `send`, and throws if the response contains an error.
 */
export function createGpuProxy(send: (request: GpuRequest) => Promise<GpuResponse>): Gpu {
  async function sendRequest<Value>(request: GpuRequest): Promise<Value> {
    const response = await send(request);
    if ("error" in response) throw Object.assign(new Error(), response.error);
    return response.value as Value;
  }
  return {
    adapter: () => sendRequest({ kind: "adapter" }),
    keep: (name, contents) => sendRequest({ kind: "keep", name, contents }),
    run: (program) => sendRequest({ kind: "run", program }),
  };
}
