import { Refusal } from '../contract/refusal.ts';
import type { Reader } from '../store/store.ts';

/** Rejects a remote caller, whose files and ports are not those of the daemon's host. */
export function assertLocalCaller({ remote }: { remote?: boolean | undefined }, subject: string): void {
  if (!remote) return;
  throw new Refusal(
    'not_permitted',
    `${subject} requires access to the daemon's machine, and this request is remote or has no proof that it is local. Use a local daemon, without HEED_URL. A program on the daemon's machine sends the content of local.key, from Heed's home, in the header X-Heed-Local-Key.`,
  );
}

/** Each daemon in a cluster has its own host. */
export function assertSameDaemon(
  { daemonId }: Pick<Reader, 'daemonId'>,
  ownerDaemonId: string | undefined,
  subject: string,
): void {
  if ((ownerDaemonId ?? daemonId) === daemonId) return;
  throw new Refusal(
    'not_permitted',
    `${subject} requires access to the machine of ${ownerDaemonId}, but this daemon is ${daemonId}. Send the request on that machine.`,
  );
}
