import { type Network, PARAMETER_COUNT } from "../data/network.ts";
import { readModelFile, writeModelFile } from "./model-file.ts";

/** The body is the parameters as 16-bit floats. Increment `version` when the layers or their inputs change. */
const FORMAT = { signature: "segflow network ", version: 1, noun: "network", writer: "train-network" };

export function writeNetwork({ parameters }: Network, path: string): void {
  writeModelFile(FORMAT, path, new Uint8Array(new Float16Array(parameters).buffer));
}

/** Decodes the body of a network file. Returns undefined if it is invalid. */
export function decodeNetwork(body: Uint8Array): Network | undefined {
  if (body.length !== Float16Array.BYTES_PER_ELEMENT * PARAMETER_COUNT) return undefined;
  const parameters = new Float32Array(new Float16Array(new Uint8Array(body).buffer));
  return parameters.every(Number.isFinite) ? { parameters } : undefined;
}

export function readNetwork(path: string): Network {
  return readModelFile(FORMAT, path, decodeNetwork);
}
