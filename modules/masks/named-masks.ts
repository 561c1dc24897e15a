import type { Part } from "../../engine/module/index.ts";
import { assertSameSize } from "../data/dimension-checks.ts";
import type { Mask } from "../data/mask.ts";

/**
 * Loads gathered masks, and names each by its axis values. Throws an InputError if a mask's dimensions differ from
 * those of `sizeReferences`.
 */
export async function loadNamedMasks(
  parts: readonly Part<Mask>[],
  sizeReferences: Record<string, Pick<Mask, "width" | "height">>,
) {
  const masks = [];
  for (const [index, { at: coordinates, load }] of parts.entries()) {
    const name = coordinates.map(([, value]) => value).join(", ") || `Mask ${index + 1}`;
    const mask = await load();
    assertSameSize({ ...sizeReferences, [`mask "${name}"`]: mask });
    masks.push({ name, mask });
  }
  return masks;
}
