/** Entry point of a single-file TypeBox bundle, so that bundling a module doesn't read hundreds of TypeBox files. */
export * from "@sinclair/typebox";
