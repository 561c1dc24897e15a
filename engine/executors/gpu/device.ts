/// <reference types="@webgpu/types" />

import { InputError } from "../../common/errors.ts";
import type { Adapter, GpuDispatch, Program } from "../../module/gpu.ts";

/**
 * The name of the optional WebGPU package. It is imported through this constant so that the type checker and the
 * bundler do not resolve the package.
 */
const ADDON_PACKAGE = "webgpu";
/** Matches the names of software adapters, some of which do not set `isFallbackAdapter`. */
const SOFTWARE_ADAPTER_PATTERN = /swiftshader|llvmpipe|lavapipe|basic render/i;

export interface GpuDeviceHandle {
  /**
   * The WebGPU instance. A reference to it must be retained, because Dawn shuts down when the instance is garbage
   * collected.
   */
  readonly gpu: GPU;
  readonly device: GPUDevice;
  readonly adapter: Adapter;
}

async function loadAddon(): Promise<GPU> {
  const { create, globals } = await import(ADDON_PACKAGE).catch((error) => {
    const cause = error.code === "ERR_MODULE_NOT_FOUND" ? "is not installed" : `can't be loaded (${error.message})`;
    throw new InputError(
      `"device: gpu" needs the ${ADDON_PACKAGE} add-on, which ${cause}. Run "npm install ${ADDON_PACKAGE}@0.6" where segflow is ` +
        `installed, with -g if segflow is global, or use "device: cpu".`,
    );
  });
  Object.assign(globalThis, globals);
  return create([]);
}

/**
 * Opens a device with the adapter's maximum buffer sizes. Throws an `InputError` if no add-on or adapter is available.
 */
export async function openGpuDevice(): Promise<GpuDeviceHandle> {
  const gpu = await loadAddon();
  const gpuAdapter = await gpu.requestAdapter({ powerPreference: "high-performance" });
  if (!gpuAdapter) {
    throw new InputError(
      `"device: gpu" found no GPU adapter. Linux needs the GPU's Vulkan driver and the loader ("apt install ` +
        `libvulkan1"), and a Slurm job needs "gpus" in the step's resources. Or use "device: cpu" or "device: auto".`,
    );
  }
  const { maxBufferSize, maxStorageBufferBindingSize } = gpuAdapter.limits;
  const { device: model, description, isFallbackAdapter } = gpuAdapter.info;
  const name = `${model} (${description})`;
  return {
    gpu,
    device: await gpuAdapter.requestDevice({ requiredLimits: { maxBufferSize, maxStorageBufferBindingSize } }),
    adapter: {
      name,
      isSoftware: isFallbackAdapter || SOFTWARE_ADAPTER_PATTERN.test(name),
      bufferBytes: Math.min(maxBufferSize, maxStorageBufferBindingSize),
    },
  };
}

export type GpuBufferMap = Map<string, GPUBuffer>;

const pipelineCache = new Map<string, Promise<GPUComputePipeline>>();

/**
 * Runs `callback`, and throws any WebGPU error that it caused. WebGPU otherwise reports errors asynchronously and
 * continues, which would produce an incorrect result.
 */
export async function withErrorScopes<Value>(device: GPUDevice, callback: () => Promise<Value>): Promise<Value> {
  const filters = ["validation", "internal", "out-of-memory"] as const;
  for (const filter of filters) device.pushErrorScope(filter);
  const [outcome] = await Promise.allSettled([callback()]);
  const error = (await Promise.all(filters.map(() => device.popErrorScope()))).find(Boolean);
  if (error) throw new Error(error.message);
  if (outcome.status === "rejected") throw outcome.reason;
  return outcome.value;
}

/**
 * Creates a storage buffer with a copy of `contents`. If `contents` is a number, it is the byte length of a zero-filled
 * buffer.
 */
export function createStorageBuffer(device: GPUDevice, contents: ArrayBufferView | number): GPUBuffer {
  const buffer = device.createBuffer({
    size: typeof contents === "number" ? contents : contents.byteLength,
    usage: GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST,
  });
  if (typeof contents !== "number") device.queue.writeBuffer(buffer, 0, contents as GPUAllowSharedBufferSource);
  return buffer;
}

function getComputePipeline(device: GPUDevice, code: string): Promise<GPUComputePipeline> {
  const pipeline =
    pipelineCache.get(code) ??
    device.createComputePipelineAsync({ layout: "auto", compute: { module: device.createShaderModule({ code }) } });
  pipelineCache.set(code, pipeline);
  return pipeline;
}

/** Submits one dispatch in its own command buffer, because the driver's watchdog timeout applies to each submission. */
function submitDispatch(
  device: GPUDevice,
  pipeline: GPUComputePipeline,
  dispatch: GpuDispatch,
  buffers: GpuBufferMap,
): void {
  const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
  const uniforms = device.createBuffer({ size: dispatch.uniforms.byteLength, usage });
  device.queue.writeBuffer(uniforms, 0, dispatch.uniforms as GPUAllowSharedBufferSource);
  const boundBuffers = [uniforms, ...dispatch.bindings.map((name) => buffers.get(name) as GPUBuffer)];
  const entries = boundBuffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
  const encoder = device.createCommandEncoder();
  const pass = encoder.beginComputePass();
  pass.setPipeline(pipeline);
  pass.setBindGroup(0, device.createBindGroup({ layout: pipeline.getBindGroupLayout(0), entries }));
  pass.dispatchWorkgroups(dispatch.workgroups);
  pass.end();
  device.queue.submit([encoder.finish()]);
  uniforms.destroy();
}

async function readBuffer(device: GPUDevice, buffer: GPUBuffer, size: number): Promise<Uint32Array> {
  const staging = device.createBuffer({ size, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  try {
    const encoder = device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, 0, staging, 0, size);
    device.queue.submit([encoder.finish()]);
    await staging.mapAsync(GPUMapMode.READ);
    return new Uint32Array(staging.getMappedRange().slice(0));
  } finally {
    staging.destroy();
  }
}

/** Runs the dispatches of `program`, and returns the contents of the buffers that `program.read` names. */
export async function runGpuProgram(
  device: GPUDevice,
  program: Program,
  persistentBuffers: GpuBufferMap,
): Promise<Record<string, Uint32Array>> {
  const pipeline = await getComputePipeline(device, program.shader);
  const programBuffers = Object.entries(program.buffers).map(
    ([name, contents]) => [name, createStorageBuffer(device, contents)] as const,
  );
  const buffers = new Map([...persistentBuffers, ...programBuffers]);
  try {
    for (const dispatch of program.dispatches) submitDispatch(device, pipeline, dispatch, buffers);
    const results: Record<string, Uint32Array> = {};
    for (const [name, size] of Object.entries(program.read))
      results[name] = await readBuffer(device, buffers.get(name) as GPUBuffer, size);
    return results;
  } finally {
    for (const [, buffer] of programBuffers) buffer.destroy();
  }
}
