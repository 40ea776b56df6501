import type { AgentGrant } from './agent-state.ts';
import type { FetchGrant } from './fetch-grant.ts';
import type { Action } from './inbox-item.ts';
import type { LocalGetGrant, PortOwnerGrant, ProcessGrant } from './local-grants.ts';

export interface PathGrant {
  path: string;
  /** Set when a parameter chose the path: the template's roots as they resolved at creation. */
  bounds?: string[];
  /** The path existed at creation, so it must never resolve to another location. */
  pinned?: boolean;
  /** A bundled template's grant, which is also limited to the owner's allowed directories. */
  confined?: boolean;
}

export interface Grants {
  fetch?: FetchGrant[];
  fsRead?: PathGrant[];
  fsWrite?: PathGrant[];
  gitRead?: PathGrant[];
  loopback?: { min: number; max: number };
  localGet?: LocalGetGrant;
  portOwner?: PortOwnerGrant;
  process?: ProcessGrant;
  agent?: AgentGrant;
  /** The most intrusive action allowed in each inbox. */
  digest?: { agentId: string; cap: Action }[];
  status?: string[];
  wait?: boolean;
}

export type Timing =
  | { kind: 'interval'; everyMs: number }
  | { kind: 'cron'; pattern: string; timeZone: string }
  | { kind: 'at'; timeMs: number };

export type Schedule = Timing & {
  /** The maximum number of missed due times that still get a check. The newest are kept. */
  catchUp: number;
};

/** An event filter of a watch. */
export interface Subscription {
  /** Module, name and version; for an agent's own events, the agent too. */
  topic: string;
  /** Each header's pattern. */
  match: Record<string, string>;
  maxAgeMs?: number;
  lookbackMs?: number;
}

/** A watch's effective manifest: its version's, with every placeholder and default filled in. */
export interface Plan {
  /** The owner, to which `$self` resolves. */
  agentId: string;
  /** False for a job, which cannot end itself. */
  isWatch: boolean;
  schedule?: Schedule;
  onChange: boolean;
  /** With a schedule these are hints, which only make the next check run earlier. */
  subscriptions?: Subscription[];
  /** The maximum checks per minute of an event-triggered watch. */
  maxRate?: number;
  grants: Grants;
  deadlineMs: number;
  stateEpoch: number;
}

/** The grants that tie a watch to one host. */
export type HostGrants = Record<'fsRead' | 'fsWrite' | 'gitRead' | 'loopback' | 'process', unknown>;

/** Whether the watch has a grant that is valid on only one host. */
export const needsLocalHost = ({ grants }: { grants: Partial<HostGrants> }): boolean =>
  Boolean(grants.fsRead ?? grants.fsWrite ?? grants.gitRead ?? grants.loopback ?? grants.process);
