import { isUtf8 } from 'node:buffer';
import { MIMEType } from 'node:util';
import { legacyHookDecode } from '@exodus/bytes/encoding.js';
import sniffEncoding from 'html-encoding-sniffer';

/** Browsers also honour a `<meta charset>` that comes after the first 1,024 bytes. A UTF-8 body skips this scan. */
const MAX_PRESCAN_BYTES = 64 * 1024;
const SAMPLE_BYTES = 256 * 1024;

/** Servers declare these two by default, whatever the content. `windows-1252` includes the labels of Latin-1 and ASCII. */
const DEFAULT_ENCODINGS = ['UTF-8', 'windows-1252'];

/** A proxy may repeat the header, and the last value applies. */
function parseMediaType(header: string | undefined): MIMEType {
  try {
    return new MIMEType(header?.split(',').at(-1) ?? 'text/html');
  } catch {
    return new MIMEType('text/html');
  }
}

/** Tolerates a few invalid bytes, such as a character that is cut at the start of a log's tail. */
function isMostlyUtf8(bytes: Uint8Array): boolean {
  if (isUtf8(bytes)) return true;
  const start = bytes.findIndex((byte) => byte > 0x7f);
  const sample = legacyHookDecode(bytes.subarray(start, start + SAMPLE_BYTES), 'UTF-8');
  const nonAscii = sample.replace(/\p{ASCII}+/gu, '');
  return nonAscii.replaceAll('\ufffd', '').length * 2 >= nonAscii.length;
}

/**
 * Takes the encoding from the byte-order mark, `contentType` or the page's declaration. If that gives none, or one of
 * DEFAULT_ENCODINGS, the bytes decide between those two.
 */
export function decodeBody(bytes: Uint8Array, contentType: string | undefined): string {
  const { params, subtype } = parseMediaType(contentType);
  const [isXml, isUtf8Body] = [!subtype.includes('html'), isMostlyUtf8(bytes)];
  const options = {
    transportLayerEncodingLabel: params.get('charset') ?? '',
    defaultEncoding: 'UTF-8',
    xml: isXml,
    ...(!isXml && !isUtf8Body && { maxPrescanBytes: MAX_PRESCAN_BYTES }),
  };
  const encoding = sniffEncoding(bytes, options);
  if (!DEFAULT_ENCODINGS.includes(encoding)) return legacyHookDecode(bytes, encoding);
  return legacyHookDecode(bytes, isUtf8Body ? 'UTF-8' : 'windows-1252');
}
