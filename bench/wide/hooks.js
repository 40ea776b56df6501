// Times Claude Code's hooks, except those that wait for a notice. `heed connect` is among the commands timed before.
import assert from 'node:assert/strict';
import { runHook } from '../hooks.js';
import { timeCalls } from './timing.js';

/** The other hooks print nothing unless they have something to report. */
const HOOK_CALLS = { start: () => /Heed/, prompt() {}, tool() {}, stop() {}, end() {} };

export const timeHooks = (store) =>
  timeCalls('hook ', HOOK_CALLS, async (role, expected) => {
    const output = await runHook(store, role);
    if (expected) assert.match(output, expected);
  });
