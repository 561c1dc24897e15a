import { useSignal } from "@preact/signals";
import { formatValue } from "../format.ts";
import {
  contrasts,
  type ShownChannel,
  setChannelColor,
  setContrast,
  toggleChannel,
  visibleChannels,
} from "../state/channels.ts";
import { image, run, sample } from "../state/run.ts";
import { createSetter, Section } from "./controls.tsx";

const MIN_FILTERED_SAMPLES = 12;
const SLIDER_STEPS = 400;

const scrollIntoView = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

function SampleList() {
  const filter = useSignal("");
  const samples = run.value?.samples ?? [];
  const matches = samples.filter(({ name, group }) =>
    `${name} ${group}`.toLowerCase().includes(filter.value.toLowerCase()),
  );
  return (
    <Section title="Samples" action={<span class="hint">{samples.length}</span>}>
      {samples.length >= MIN_FILTERED_SAMPLES && (
        <input
          type="search"
          placeholder="Filter by name or group"
          aria-label="Filter samples"
          onInput={(event) => createSetter(filter)(event.currentTarget.value)}
        />
      )}
      <ul class="rows samples">
        {matches.map(({ name, group }) => (
          <li key={name}>
            <button
              type="button"
              title={name}
              aria-current={name === sample.value}
              ref={name === sample.value ? scrollIntoView : undefined}
              onClick={() => createSetter(sample)(name)}
            >
              <span class="name">{name}</span>
              <span class="hint">{group}</span>
            </button>
          </li>
        ))}
      </ul>
      {matches.length === 0 && <p class="hint">No sample matches.</p>}
    </Section>
  );
}

function ChannelControls({ name, color }: ShownChannel) {
  const contrast = contrasts.value.get(name);
  const renderSlider = (end: "low" | "high") => {
    if (!contrast) return null;
    const { low, high, limit } = contrast;
    const min = Math.min(0, low);
    const step = (limit - min) / SLIDER_STEPS;
    const updateContrast = (value: number) =>
      setContrast(
        name,
        end === "low"
          ? { ...contrast, low: Math.min(value, high - step) }
          : { ...contrast, high: Math.max(value, low + step) },
      );
    return (
      <input
        type="range"
        aria-label={`${name} ${end === "low" ? "minimum" : "maximum"}`}
        min={min}
        max={limit}
        step="any"
        value={contrast[end]}
        onInput={(event) => updateContrast(event.currentTarget.valueAsNumber)}
      />
    );
  };
  return (
    <li class="channel" style={{ "--color": color }}>
      <input
        type="color"
        aria-label={`${name} color`}
        value={color}
        onInput={(event) => setChannelColor(name, event.currentTarget.value)}
      />
      <span class="name" title={name}>
        {name}
      </span>
      <button
        type="button"
        class="plain"
        title="Set the contrast from the visible pixels"
        onClick={() => setContrast(name, undefined)}
      >
        Auto
      </button>
      <button type="button" class="plain" aria-label={`Hide ${name}`} onClick={() => toggleChannel(name)}>
        ×
      </button>
      <div class="range">
        {renderSlider("low")}
        {renderSlider("high")}
      </div>
      <span class="hint limits">
        {contrast ? `${formatValue(contrast.low)} to ${formatValue(contrast.high)}` : "…"}
      </span>
    </li>
  );
}

function ChannelList() {
  const { data, isLoading, error } = image.value;
  const hiddenChannels = data?.channels.filter(
    ({ name }) => !visibleChannels.value.some((channel) => channel.name === name),
  );
  return (
    <Section title="Channels">
      {!data && !isLoading && (
        <p class="hint">{error ? "The image could not be opened." : "This run has no images."}</p>
      )}
      <ul>
        {visibleChannels.value.map(({ name, color }) => (
          <ChannelControls key={name} name={name} color={color} />
        ))}
      </ul>
      <div class="chips">
        {hiddenChannels?.map(({ name }) => (
          <button key={name} type="button" aria-label={`Show ${name}`} onClick={() => toggleChannel(name)}>
            {name}
          </button>
        ))}
      </div>
    </Section>
  );
}

export function Sidebar() {
  return (
    <aside class="sidebar">
      <SampleList />
      <ChannelList />
    </aside>
  );
}
