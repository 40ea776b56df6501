import type { CommandResult, StopReason } from '../../../contract/command.ts';
import type { PinnedProcess } from './process-group.ts';

/** What `heed exec` tells a supervisor to do. Times are Unix milliseconds. */
export interface SupervisorSpec {
  name: string;
  run: string;
  logPath: string;
  directory: string;
  lineBuffering: boolean;
  killAt?: number | undefined;
  /** `expiresAt` ends the retries while the daemon cannot be asked whether the watch is live. */
  retry?: { intervalMs: number; expiresAt: number } | undefined;
}

/** What a replacement needs to take over from a supervisor that was killed. */
export interface SupervisorCheckpoint {
  attemptCount: number;
  /** The process of the last attempt. */
  command: PinnedProcess | null;
  /** Set once the last attempt has ended. */
  exitStatus?: Pick<CommandResult, 'status' | 'signal'> | undefined;
  stopReason?: StopReason | undefined;
}
