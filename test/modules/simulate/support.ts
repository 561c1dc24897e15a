import type { TProperties } from "@sinclair/typebox";
import { serial } from "../../../engine/module/index.ts";
import simulateTissue from "../../../modules/simulate/simulate-tissue.module.ts";

type Arguments = Parameters<typeof simulateTissue.run>[0];
export type SimulatedSample = Awaited<ReturnType<typeof simulateTissue.run>>;

export function getParamDefaults<Args>(module: { params: TProperties; run(args: Args, task: never): unknown }): Args {
  return Object.fromEntries(Object.entries(module.params).map(([name, schema]) => [name, schema.default])) as Args;
}

export async function runSimulateTissue(settings: Partial<Arguments>): Promise<SimulatedSample> {
  return simulateTissue.run({ ...getParamDefaults(simulateTissue), ...settings }, { parallel: serial });
}

export function getFullWindow({ image }: SimulatedSample) {
  return { x: 0, y: 0, width: image.width, height: image.height };
}

export function readChannel(sample: SimulatedSample, channel: string): Uint16Array {
  return sample.image.read(sample.image.channels.indexOf(channel), getFullWindow(sample)) as Uint16Array;
}
