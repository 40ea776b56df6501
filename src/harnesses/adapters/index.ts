import type { Harness } from '../../contract/enums.ts';
import { claudeCodeAdapter } from './claude-code/adapter.ts';
import { codexAdapter } from './codex/adapter.ts';
import { copilotAdapter } from './copilot/adapter.ts';
import { cursorAdapter } from './cursor/adapter.ts';
import { opencodeAdapter } from './opencode/adapter.ts';
import { piAdapter } from './pi/adapter.ts';
import type { HarnessAdapter } from '../harness.ts';

export const ADAPTERS: Record<Harness, HarnessAdapter> = {
  'claude-code': claudeCodeAdapter,
  codex: codexAdapter,
  copilot: copilotAdapter,
  cursor: cursorAdapter,
  opencode: opencodeAdapter,
  pi: piAdapter,
};

/** The environment variables in which harnesses pass the session id to their shells. */
export const SESSION_VARIABLES = Object.values(ADAPTERS).map(({ sessionIdentity }) => sessionIdentity.variable);
