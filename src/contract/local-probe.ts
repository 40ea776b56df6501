import type { LocalGetGrant, PortOwnerGrant, ProcessGrant } from './local-grants.ts';

/** `dropped` means that the port accepted the connection and closed it without sending data. */
export type PortState = 'open' | 'refused' | 'dropped';

export type TextSearchResult = 'found' | 'absent' | 'truncated' | 'unreadable' | 'denied';

export type LocalGetReply =
  | { status: number; tls: boolean; text: TextSearchResult | null }
  | { status: null; error: 'refused' | 'dropped' | 'timeout' | 'not_http' };

/** `unknown` means that the daemon can no longer see the process, although it may still be running. */
export type ProcessStatus = { state: 'running'; name: string } | { state: 'exited' | 'rebooted' | 'unknown' };

/** `accepted` is a server of the watch's worktree, or one outside the project. `unknown` is one that is not visible. */
export type PortOwner =
  | { kind: 'accepted' | 'unknown' }
  | { kind: 'other_worktree'; pid: number; worktree: string; run: string | null; deleted_directory: string | null };

/** A question about a port or a process of the daemon's host, which the poller repeats. */
export type LocalProbe =
  | { kind: 'port'; port: number }
  | ({ kind: 'get'; agentId: string } & LocalGetGrant)
  | ({ kind: 'process' } & ProcessGrant);

/** A port's owner is never polled, because finding it can read the descriptors of every process. */
export type LocalQuery = LocalProbe | ({ kind: 'owner'; agentId: string } & PortOwnerGrant);

export type LocalReading = PortState | LocalGetReply | ProcessStatus | PortOwner;

/** The fingerprint of a reading is its JSON. */
export const FAILED_PROBE_FINGERPRINT: string = 'failed';
