import type { LookupAddress } from 'node:dns';
import type { LookupFunction } from 'node:net';
import ipaddr from 'ipaddr.js';
import { CallError } from '../call-error.ts';

export type DnsResolver = (host: string) => Promise<LookupAddress[]>;

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');

/** An IPv4-mapped or NAT64 address is classified by its embedded IPv4 address. */
export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  if (address.range() === 'rfc6052') return isPublicAddress(address.toByteArray().slice(12).join('.'));
  return address.range() === 'unicast' && (address.kind() === 'ipv4' || address.match(GLOBAL_IPV6));
}

/** The socket connects to the validated addresses, so DNS rebinding cannot bypass the validation. */
export function createPublicOnlyLookup(resolve: DnsResolver): LookupFunction {
  const resolvePublicAddresses = async (host: string): Promise<LookupAddress[]> => {
    const addresses = await resolve(host);
    if (addresses.length > 0 && addresses.every(({ address }) => isPublicAddress(address))) return addresses;
    throw new CallError(
      'denied',
      `${host} does not resolve to a public address. The operator can map it with \`heed serve --connect-to\``,
    );
  };
  return (host, { all }, onResult) => {
    resolvePublicAddresses(host).then(
      (addresses) =>
        all ? onResult(null, addresses) : onResult(null, addresses[0]?.address ?? '', addresses[0]?.family),
      (error: Error) => onResult(error, ''),
    );
  };
}
