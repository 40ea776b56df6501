import { claudeCodeDriver } from './claude-code.ts';
import { codexDriver } from './codex.ts';
import { copilotDriver } from './copilot.ts';
import { opencodeDriver } from './opencode.ts';
import { piDriver } from './pi.ts';

/** Cursor has no driver, because it does not run without an account. */
export const DRIVERS = [claudeCodeDriver, codexDriver, opencodeDriver, piDriver, copilotDriver];
