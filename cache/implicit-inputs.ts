import { type BigIntStats, readdirSync, readFileSync, statSync } from "node:fs";
import { type Digest, digestBytes, digestValue } from "./digest.ts";
import { describeFileState, getPortableSignature, MIN_INDEXED_FILE_BYTES } from "./input-hasher.ts";

/**
 * The kinds of resource that a user module can read without declaring an input. The subject of `environment` is the set
 * of variable names. The subject of `opaque` describes an action whose inputs are unobservable, so it never matches.
 */
export type ImplicitInputKind = "file" | "directory" | "variable" | "environment" | "opaque";

/** An implicit input's kind and subject, such as `file:/data/k.txt`. Names are stored in the cache index. */
export type ImplicitInputName = `${ImplicitInputKind}:${string}`;

/** The digest that each implicit input had when a task read it, by name. */
export type ImplicitInputs = Readonly<Record<ImplicitInputName, Digest>>;

/** The digest of an input that has no reproducible content. A result with such an input is never reused. */
export const UNREPRODUCIBLE_DIGEST = "unreproducible" as Digest;

export function parseImplicitInputName(name: ImplicitInputName): { kind: ImplicitInputKind; subject: string } {
  const separatorIndex = name.indexOf(":");
  return { kind: name.slice(0, separatorIndex) as ImplicitInputKind, subject: name.slice(separatorIndex + 1) };
}

/** Returns the union of `inputSets`. An input that has different digests in two sets is unreproducible. */
export function mergeImplicitInputs(inputSets: readonly ImplicitInputs[]): ImplicitInputs {
  const merged: Record<string, Digest> = {};
  for (const [name, digest] of inputSets.flatMap((inputs) => Object.entries(inputs)))
    merged[name] = (merged[name] ?? digest) === digest ? digest : UNREPRODUCIBLE_DIGEST;
  return merged;
}

/** Returns the current digest of the implicit input `name`. An unreadable path has the digest of its error code. */
export function digestImplicitInput(name: ImplicitInputName): Digest {
  const { kind, subject } = parseImplicitInputName(name);
  if (kind === "opaque") return UNREPRODUCIBLE_DIGEST;
  if (kind === "variable") return digestValue(kind, process.env[subject]);
  if (kind === "environment") return digestValue(kind, Object.keys(process.env).sort());
  try {
    return kind === "file" ? digestFileState(subject, statSync(subject, { bigint: true })) : digestListing(subject);
  } catch (error) {
    return digestValue("error", (error as NodeJS.ErrnoException).code);
  }
}

/** Hashes the content of a small file, and the stat signature of a large one, of which a task may read only a part. */
function digestFileState(path: string, stats: BigIntStats): Digest {
  if (stats.isDirectory()) return digestValue("file type", "directory");
  if (!stats.isFile()) return UNREPRODUCIBLE_DIGEST;
  const { bytes, signature, isRecentlyModified } = describeFileState("", stats);
  if (bytes < MIN_INDEXED_FILE_BYTES) return digestBytes(readFileSync(path));
  return isRecentlyModified ? UNREPRODUCIBLE_DIGEST : digestValue("signature", getPortableSignature(signature));
}

function digestListing(path: string): Digest {
  const entries = readdirSync(path, { withFileTypes: true });
  return digestValue("listing", entries.map((entry) => (entry.isDirectory() ? `${entry.name}/` : entry.name)).sort());
}
