import { formatInteger, formatPercent } from "../../../engine/common/format.ts";
import { RAMP_COLORS } from "../colors.ts";
import { formatValue } from "../format.ts";
import { coloring, hiddenCategories } from "../state/coloring.ts";
import { Swatch } from "./controls.tsx";

/** The categories of the current coloring, with their counts in this sample. Clicking a category hides or shows it. */
export function Legend({ getBadge }: { getBadge?: (name: string) => { text: string; title: string } | undefined }) {
  if (!coloring.value) return null;
  const { categories, codes, range } = coloring.value;
  if (range) {
    return (
      <div class="ramp">
        <div style={{ background: `linear-gradient(to right, ${RAMP_COLORS.join()})` }} />
        <span>{formatValue(range[0])}</span>
        <span>{formatValue(range[1])}</span>
      </div>
    );
  }
  const counts = new Uint32Array(categories.length);
  for (let row = 0; row < codes.length; row++) counts[codes[row]]++;
  const hidden = hiddenCategories.value;
  const toggleCategory = (name: string, isIsolated: boolean) => {
    const others = categories.map((category) => category.name).filter((other) => other !== name);
    if (isIsolated) hiddenCategories.value = new Set(others.every((other) => hidden.has(other)) ? [] : others);
    else
      hiddenCategories.value = new Set(
        hidden.has(name) ? [...hidden].filter((other) => other !== name) : [...hidden, name],
      );
  };
  return (
    <ul class="rows legend" aria-label="Legend">
      {categories.map(({ name, color }, code) => {
        const badge = getBadge?.(name);
        if (counts[code] === 0 && !badge) return null;
        return (
          <li key={name}>
            <button
              type="button"
              aria-pressed={!hidden.has(name)}
              title="Click to hide or show. Shift-click to show only these cells."
              onClick={(event) => toggleCategory(name, event.shiftKey)}
            >
              <Swatch color={color} />
              <span class="name">{name}</span>
              {badge && (
                <span class="badge warning" title={badge.title}>
                  {badge.text}
                </span>
              )}
              <span class="number">{formatInteger(counts[code])}</span>
              <span class="number share">{formatPercent(counts[code] / codes.length)}</span>
            </button>
          </li>
        );
      })}
    </ul>
  );
}
