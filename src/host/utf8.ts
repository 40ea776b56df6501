import { isUtf8 } from 'node:buffer';
import { CallError } from './call-error.ts';

export function decodeStrictUtf8(bytes: Uint8Array): string {
  if (!isUtf8(bytes)) throw new CallError('not_utf8', 'the content is not UTF-8 text');
  return new TextDecoder().decode(bytes);
}
