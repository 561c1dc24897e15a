export const EXIT_STATUS = { done: 0, failed: 1, "bad input": 2, interrupted: 130 } as const;
