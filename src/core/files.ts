import { fstatSync, openSync, readSync } from 'node:fs';
import { FileDescriptor } from './file-descriptor.ts';

const KIB = 1024;
const MIB = 1024 * KIB;
export const DEFAULT_MAX_BYTES = 16 * MIB;
const CHUNK_BYTES = 64 * KIB;

export class InputTooLargeError extends Error {
  constructor(inputName: string, maxBytes: number) {
    super(`${inputName} is larger than ${maxBytes < MIB ? `${maxBytes / KIB} KiB` : `${maxBytes / MIB} MiB`}`);
  }
}

/** Collects chunks, and throws `InputTooLargeError` as soon as they exceed `maxBytes`. */
function createBoundedBuffer(inputName: string, maxBytes: number) {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  return {
    append(chunk: Buffer): void {
      byteCount += chunk.length;
      if (byteCount > maxBytes) throw new InputTooLargeError(inputName, maxBytes);
      chunks.push(Buffer.from(chunk));
    },
    toBuffer: (): Buffer => Buffer.concat(chunks),
  };
}

/** Enforces `maxBytes` while reading, because a device or a pipe reports no size. */
export function readBoundedFile(path: string, maxBytes = DEFAULT_MAX_BYTES): Buffer {
  using file = new FileDescriptor(openSync(path, 'r'));
  const { size } = fstatSync(file.fd);
  if (size > maxBytes) throw new InputTooLargeError(path, maxBytes);
  const content = createBoundedBuffer(path, maxBytes);
  const chunk = Buffer.allocUnsafe(size > 0 ? Math.min(size + KIB, CHUNK_BYTES) : CHUNK_BYTES);
  for (;;) {
    const bytesRead = readSync(file.fd, chunk);
    if (bytesRead === 0) return content.toBuffer();
    content.append(chunk.subarray(0, bytesRead));
  }
}

export async function readBoundedStdin(maxBytes = DEFAULT_MAX_BYTES): Promise<Buffer> {
  const content = createBoundedBuffer('stdin', maxBytes);
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) content.append(chunk);
  return content.toBuffer();
}

/** Returns the encoding that the byte-order mark of `bytes` names. Importing it from a library would slow every command. */
export function getBomEncoding([first, second, third]: Uint8Array): 'utf-8' | 'utf-16le' | 'utf-16be' | undefined {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  if (first === 0xfe && second === 0xff) return 'utf-16be';
  return first === 0xef && second === 0xbb && third === 0xbf ? 'utf-8' : undefined;
}

/** Decodes UTF-8, or UTF-16 with a byte-order mark. Throws on any other encoding. */
export function decodeText(bytes: Uint8Array): string {
  return new TextDecoder(getBomEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
}

/** Like `decodeText`, but also rejects NUL, and the error includes `fileName` and the line number. */
export function decodeFile(bytes: Uint8Array, fileName: string): string {
  const throwDecodeError = (text: string, invalidCharacter: string, cause?: unknown): never => {
    const lineNumber = text.slice(0, Math.max(text.indexOf(invalidCharacter), 0)).split('\n').length;
    throw new Error(`${fileName} is not UTF-8 text (line ${lineNumber}). Save it as UTF-8`, { cause });
  };
  let text: string;
  try {
    text = decodeText(bytes);
  } catch (error) {
    return throwDecodeError(new TextDecoder().decode(bytes), '\ufffd', error);
  }
  return text.includes('\0') ? throwDecodeError(text, '\0') : text;
}

export const readTextFile = (path: string, maxBytes?: number): string =>
  decodeFile(readBoundedFile(path, maxBytes), path);

/** Encodes `text` with the encoding and byte-order mark of `original`. */
export function encodeLikeOriginal(original: Uint8Array | undefined, text: string): Buffer {
  const encoding = original && getBomEncoding(original);
  if (!encoding) return Buffer.from(text);
  const bytes = Buffer.from(`\ufeff${text}`, encoding === 'utf-8' ? 'utf8' : 'utf16le');
  return encoding === 'utf-16be' ? bytes.swap16() : bytes;
}

/** Converts the LF line endings of `text` to CRLF if `referenceText` uses CRLF. */
export const matchLineEndings = (referenceText: string, text: string): string =>
  /^[^\n]*\r\n/.test(referenceText) ? text.replaceAll('\n', '\r\n') : text;
