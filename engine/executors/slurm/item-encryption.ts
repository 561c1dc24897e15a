import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { deserialize, serialize } from "node:v8";
import { type Digest, digestValue } from "../../../cache/digest.ts";
import { listTaskVariables } from "../../command/secrets.ts";
import type { Plan } from "../../plan/task.ts";
import type { Batch } from "../executor.ts";

const CIPHER = "aes-256-gcm";

/** A batch as it is stored in the file queue, with the parameters of its tasks moved to `ciphertext`. */
export interface EncryptedBatch extends Batch {
  readonly iv: Uint8Array;
  readonly authTag: Uint8Array;
  readonly ciphertext: Uint8Array;
}

/**
 * Derives the encryption key of a run from its environment values, so that a rerun can use the jobs of a killed run.
 * The key is passed to the jobs in their batch script, and is never written to the cache.
 */
export function deriveEncryptionKey({ tasks }: Plan): Digest {
  const values = new Set(tasks.flatMap(listTaskVariables).map(([, value]) => value));
  return digestValue("work item key", [...values].sort());
}

/** Encrypts the parameters in `batch`, which may contain environment values, since a killed run leaves its queue. */
export function encryptBatch(batch: Batch, key: Digest): EncryptedBatch {
  const iv = randomBytes(12);
  const cipher = createCipheriv(CIPHER, Buffer.from(key, "hex"), iv);
  const ciphertext = Buffer.concat([cipher.update(serialize(batch.tasks.map(({ params }) => params))), cipher.final()]);
  const tasks = batch.tasks.map((task) => ({ ...task, params: {} }));
  return { ...batch, tasks, iv, authTag: cipher.getAuthTag(), ciphertext };
}

export function decryptBatch({ iv, authTag, ciphertext, ...batch }: EncryptedBatch, key: Digest): Batch {
  const decipher = createDecipheriv(CIPHER, Buffer.from(key, "hex"), iv).setAuthTag(authTag);
  const params = deserialize(Buffer.concat([decipher.update(ciphertext), decipher.final()]));
  return { ...batch, tasks: batch.tasks.map((task, index) => ({ ...task, params: params[index] })) };
}
