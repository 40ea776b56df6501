const LABEL_PATTERN = /^[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?$/;

/** URL parsers treat a name whose last label is a number, in any base, as an IPv4 address. */
const NUMERIC_LABEL_PATTERN = /^(?:\d+|0x[0-9a-f]*)$/;

export const HOST_NAME_HINT = 'a lower-case DNS name, with no wildcard, port or IP address';

export function isHostName(name: string): boolean {
  const labels = name.split('.');
  return (
    name.length <= 253 &&
    labels.every((label) => LABEL_PATTERN.test(label)) &&
    !NUMERIC_LABEL_PATTERN.test(labels.at(-1) ?? '')
  );
}
