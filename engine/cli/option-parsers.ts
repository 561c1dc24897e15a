import { InvalidArgumentError } from "commander";

const MAX_WORKERS = 1024;

/** Returns `previousValues` followed by `value`, which accumulates the values of a repeatable command-line option. */
export const collectOptionValues = (value: string, previousValues: string[] = []) => [...previousValues, value];

/** Returns a Commander option parser that throws `errorMessage` when `parse` returns NaN. */
export function createNumberParser(parse: (text: string) => number, errorMessage: string): (text: string) => number {
  return (text) => {
    if (Number.isNaN(parse(text))) throw new InvalidArgumentError(errorMessage);
    return parse(text);
  };
}

export const parseWorkersOption = createNumberParser(
  (text) => (/^[1-9]\d*$/.test(text) && Number(text) <= MAX_WORKERS ? Number(text) : Number.NaN),
  `Expected an integer from 1 to ${MAX_WORKERS}.`,
);
