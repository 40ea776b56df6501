import type { AgentQuery, AgentReading } from '../contract/agent-state.ts';
import type { ItemContent } from '../contract/inbox-item.ts';
import type { Observation, ScriptRequests } from '../contract/journal.ts';
import type { LocalQuery, LocalReading } from '../contract/local-probe.ts';
import type { Plan } from '../contract/plan.ts';
import type { WebReply, WebRequest } from '../contract/web.ts';
import type { GitOutput } from '../git/output.ts';
import type { KvState } from './kv.ts';
import type { PathLimits } from './path-grants.ts';

export interface SentItem {
  agentId: string;
  content: ItemContent;
  replaceKey?: string | undefined;
}

/** Operations that run on the daemon's main thread, so that they survive the termination of a worker. */
export interface HostIo {
  git(gitDir: string, args: string[]): Promise<GitOutput>;
  fetch(request: WebRequest): Promise<WebReply>;
  probe(probe: LocalQuery): Promise<LocalReading>;
  queryAgent(query: AgentQuery): Promise<AgentReading>;
  /** Commits the journal and pending effects. Rejects if the check has been cancelled. */
  checkpoint(): Promise<void>;
}

/** The state of a check that its host calls can access. */
export interface CheckScope extends PathLimits {
  plan: Plan;
  kv: KvState;
  /** Like `kv`, `items` and `requests` take effect only when the check commits. */
  items: SentItem[];
  requests: ScriptRequests;
  io: HostIo;
  observe(observation: Observation): void;
  now(): number;
  /**
   * Runs one step of a deferred call under the watchdog, which attributes a hang to this check. Throws if the check has
   * finished.
   */
  runStep<T>(work: () => T): T;
}
