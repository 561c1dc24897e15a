import { effect, type ReadonlySignal, signal } from "@preact/signals";

/** The state of an asynchronous value. While it loads, it has neither `data` nor `error`. */
export interface Resource<Value> {
  readonly data?: Value;
  readonly error?: string;
  readonly isLoading?: boolean;
}

/** The number of resources that are loading. */
export const loadingResourceCount = signal(0);

/**
 * Returns a signal of the result of `load`, which is called again whenever a signal that it read synchronously changes.
 * A superseded result is discarded. `load` returns undefined if there is nothing to load.
 */
export function createResource<Value>(load: () => Promise<Value> | undefined | false): ReadonlySignal<Resource<Value>> {
  const state = signal<Resource<Value>>({});
  effect(() => {
    const promise = load();
    state.value = promise ? { isLoading: true } : {};
    if (!promise) return;
    let isCurrent = true;
    loadingResourceCount.value = loadingResourceCount.peek() + 1;
    promise
      .then(
        (data) => ({ data }),
        (error: Error) => ({ error: error.message }),
      )
      .then((result) => {
        if (isCurrent) state.value = result;
        loadingResourceCount.value--;
      });
    return () => {
      isCurrent = false;
    };
  });
  return state;
}
