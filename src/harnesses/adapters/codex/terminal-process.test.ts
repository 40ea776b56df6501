import { expect, it } from 'vitest';
import { createTempDirectory } from '../../../../test/support/files.ts';
import { Conversations } from '../../../client/conversations.ts';
import { Home } from '../../../client/home.ts';
import { MINUTE } from '../../../core/duration.ts';
import { mayBeUnloading } from './terminal-process.ts';

const [HOST_PID, TERMINAL_PID, OTHER_TERMINAL_PID] = [100, 101, 102];

it.for([
  { name: 'its terminal has just started another thread', expected: true },
  { name: 'another terminal has just started a thread', otherPid: OTHER_TERMINAL_PID, expected: false },
  { name: 'it has outlived the unload delay', otherAgeMs: 5 * MINUTE, expected: false },
  { name: 'it is the newest thread of its terminal', ageMs: 0, otherAgeMs: 1000, expected: false },
  { name: 'neither terminal is identified', pid: HOST_PID, otherPid: HOST_PID, expected: false },
])(
  'mayBeUnloading returns $expected for a thread if $name',
  ({ pid = TERMINAL_PID, otherPid = TERMINAL_PID, ageMs = 10 * MINUTE, otherAgeMs = 0, expected }) => {
    const conversations = new Conversations(new Home(createTempDirectory()), []);
    const now = Date.now();
    const thread = { session: 'thread', pid, hostPid: HOST_PID, startedAt: now - ageMs, canWake: true };
    conversations.save(thread);
    conversations.save({ ...thread, session: 'other', pid: otherPid, startedAt: now - otherAgeMs });

    expect(mayBeUnloading(thread, conversations)).toBe(expected);
  },
);
