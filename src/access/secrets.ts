import { createCipheriv, createDecipheriv, randomBytes } from 'node:crypto';
import { Refusal } from '../contract/refusal.ts';
import { skipIfFileMissing } from '../core/errors.ts';
import { readTextFile } from '../core/files.ts';
import { replaceFile } from '../core/write-file.ts';
import type { Reader, Tx } from '../store/store.ts';

const CIPHER = 'aes-256-gcm';
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

export function encryptSecret(key: Buffer, name: string, secret: string): string {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv(CIPHER, key, nonce).setAAD(Buffer.from(name));
  const encrypted = Buffer.concat([cipher.update(secret), cipher.final()]);
  return Buffer.concat([nonce, cipher.getAuthTag(), encrypted]).toString('base64');
}

/** Returns undefined if `ciphertext` was encrypted with another key. */
export function decryptSecret(key: Buffer, name: string, ciphertext: string): string | undefined {
  const bytes = Buffer.from(ciphertext, 'base64');
  try {
    const decipher = createDecipheriv(CIPHER, key, bytes.subarray(0, NONCE_BYTES), { authTagLength: TAG_BYTES });
    decipher.setAAD(Buffer.from(name)).setAuthTag(bytes.subarray(NONCE_BYTES, NONCE_BYTES + TAG_BYTES));
    return Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES + TAG_BYTES)), decipher.final()]).toString();
  } catch {
    return undefined;
  }
}

/** Encrypts secrets with a key stored only in the home, so daemons can share them and a store copy exposes none. */
export class Secrets {
  readonly #keyPath: string;
  #key: Buffer | undefined;

  constructor(keyPath: string) {
    this.#keyPath = keyPath;
  }

  async get(db: Reader, name: string): Promise<string | undefined> {
    const row = await db.selectFrom('secrets').select('ciphertext').where('name', '=', name).executeTakeFirst();
    return row && this.decrypt(name, row.ciphertext);
  }

  decrypt(name: string, ciphertext: string): string {
    // The key file may have been copied into the home since it was last read.
    const secret =
      (this.#key && decryptSecret(this.#key, name, ciphertext)) ?? decryptSecret(this.#readKey(), name, ciphertext);
    if (secret !== undefined) return secret;
    throw new Refusal(
      'state_conflict',
      `This daemon lacks the key to the secret "${name}". Copy secrets.key into its home from the home where that was set, or remove the secret.`,
    );
  }

  /** Deletes the secret if `secret` is undefined. */
  async set(tx: Tx, name: string, secret: string | undefined): Promise<void> {
    await tx.deleteFrom('secrets').where('name', '=', name).execute();
    tx.signal('secretsChanged');
    if (secret === undefined) return;
    // Verifies that the existing secrets use this key. With two keys in use, no daemon could decrypt every secret.
    for (const existing of await tx.selectFrom('secrets').selectAll().execute())
      this.decrypt(existing.name, existing.ciphertext);
    if (this.#readKey().length === 0)
      replaceFile(this.#keyPath, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true });
    await tx
      .insertInto('secrets')
      .values({ name, ciphertext: encryptSecret(this.#readKey(), name, secret) })
      .execute();
  }

  #readKey(): Buffer {
    this.#key = Buffer.from(skipIfFileMissing(() => readTextFile(this.#keyPath).trim()) ?? '', 'hex');
    return this.#key;
  }
}
