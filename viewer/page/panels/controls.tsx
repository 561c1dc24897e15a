import type { ComponentChildren } from "preact";
import type { Resource } from "../state/resource.ts";

export function Section({
  title,
  action,
  children,
}: {
  title: string;
  action?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section aria-label={title}>
      <header>
        <h2>{title}</h2>
        {action}
      </header>
      {children}
    </section>
  );
}

interface SegmentedProps<Value> {
  readonly label: string;
  /** Each option's value and its text. */
  readonly options: readonly (readonly [Value, string])[];
  readonly value: Value;
  onChange(value: Value): void;
}

/** A row of mutually exclusive buttons. */
export function Segmented<Value>({ label, options, value, onChange }: SegmentedProps<Value>) {
  return (
    <fieldset class="segmented" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export const toOptions = <Value extends string>(values: readonly Value[]) =>
  values.map((value) => [value, value] as const);

/** Returns an event handler that assigns its argument to `target`. */
export const createSetter =
  <Value,>(target: { value: Value }) =>
  (value: Value) => {
    target.value = value;
  };

export function Notice({
  kind,
  text,
  onDismiss,
}: {
  kind: "error" | "warning";
  text?: string;
  onDismiss?: () => void;
}) {
  if (!text) return null;
  return (
    <div class={`notice ${kind}`} role={kind === "error" ? "alert" : "note"}>
      <span>{text}</span>
      {onDismiss && (
        <button type="button" class="plain" aria-label="Dismiss" onClick={onDismiss}>
          ×
        </button>
      )}
    </div>
  );
}

/** Shows that `resource` is loading, or its error. */
export function ResourceStatus({ resource }: { resource: Resource<unknown> }) {
  return resource.isLoading ? <p class="hint">Loading…</p> : <Notice kind="error" text={resource.error} />;
}

export function Swatch({ color }: { color: string }) {
  return <span class="swatch" style={{ background: color }} />;
}
