import { hash, randomBytes, timingSafeEqual } from 'node:crypto';

export function sha256(data: string | Uint8Array): string {
  return hash('sha256', data);
}

/** Compares digests, so that the time taken reveals neither the content nor the length. */
export const isSameSecret = (actual: string, expected: string): boolean =>
  timingSafeEqual(hash('sha256', actual, 'buffer'), hash('sha256', expected, 'buffer'));

export function generateId(prefix: string, hexDigits: number): string {
  return `${prefix}_${randomBytes(hexDigits / 2).toString('hex')}`;
}
