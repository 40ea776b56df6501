import { randomBytes, scrypt, timingSafeEqual } from 'node:crypto';
import { sha256 } from '../core/digest.ts';
import type { Tx } from '../store/store.ts';
import { deleteSignInTokens } from './tokens.ts';

/** One of OWASP's equivalent settings for scrypt: the one that needs 32 MiB. */
const SCRYPT_OPTIONS = { N: 2 ** 15, r: 8, p: 3, maxmem: 64 * 1024 * 1024 };

function deriveKey(passphrase: string, salt: string): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    scrypt(passphrase.normalize('NFKC'), salt, 32, SCRYPT_OPTIONS, (error, key) =>
      error ? reject(error) : resolve(key),
    );
  });
}

export async function hashPassphrase(passphrase: string): Promise<string> {
  const salt = randomBytes(16).toString('hex');
  return `scrypt-v1$${salt}$${(await deriveKey(passphrase, salt)).toString('hex')}`;
}

/** Takes the same time for a missing `hash` as for a wrong `passphrase`. */
export async function matchesPassphrase(passphrase: string, hash: string | null | undefined): Promise<boolean> {
  const [, salt = '', expected] = hash?.split('$') ?? [];
  const key = await deriveKey(passphrase, salt);
  return expected !== undefined && timingSafeEqual(key, Buffer.from(expected, 'hex'));
}

/** Ignores case, whitespace and hyphens, since `code` is typed by hand. */
export function hashRecoveryCode(code: string): string {
  return sha256(code.toLowerCase().replace(/[\s-]/g, ''));
}

/** Stores a passphrase's hash and returns the new recovery code. */
export async function setPassphrase(tx: Tx, personId: string, hash: string): Promise<string> {
  const code = randomBytes(15)
    .toString('hex')
    .replace(/.{5}(?!$)/g, '$&-');
  await tx
    .updateTable('principals')
    .set({ passphrase_hash: hash, recovery_hash: hashRecoveryCode(code) })
    .where('id', '=', personId)
    .execute();
  await deleteSignInTokens(tx, personId);
  return code;
}
