/** The public entry point of the "segflow" package. */
export * from "./api.ts";
export { apply } from "./engine/run/apply.ts";
export * as modules from "./modules/all.generated.ts";
export * from "./sdk.ts";
