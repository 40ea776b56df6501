import type { DirectoryBounds } from '../contract/directory-bounds.ts';
import type { JsonText } from '../core/json.ts';
import type { Tx } from '../store/store.ts';
import type { CommittedCheck } from './checks/commit.ts';
import type { AgentQueryHandler } from './checks/in-flight-checks.ts';

/** The engine's dependency on the owner of templates and watches. */
export interface EngineRegistry {
  loadScript(tx: Tx, name: string, version: number): Promise<string>;
  loadDirectoryBounds(tx: Tx, ownerIds: string[]): Promise<Map<string, JsonText<DirectoryBounds>>>;
  /** Runs in the transaction that commits `checks`, after their items are stored. */
  handleCommittedChecks(tx: Tx, checks: CommittedCheck[]): Promise<void>;
  handleQueueOverflow(tx: Tx, watchIds: string[]): Promise<void>;
  answerAgentQuery: AgentQueryHandler;
}
