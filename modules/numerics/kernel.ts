/** Instantiates a WebAssembly kernel on `memory` and returns its exports. */
export type Kernel<Exports> = (memory: WebAssembly.Memory) => Exports;

/**
 * Creates a kernel from a base64-encoded WebAssembly binary, which is compiled on first use. The build generates a
 * `NAME.wasm.ts` that calls this function for each `NAME.as.ts`.
 */
export function defineKernel<Exports>(base64: string): Kernel<Exports> {
  let compiled: WebAssembly.Module | undefined;
  return (memory) => {
    compiled ??= new WebAssembly.Module(Buffer.from(base64, "base64"));
    return new WebAssembly.Instance(compiled, { env: { memory } }).exports as Exports;
  };
}
