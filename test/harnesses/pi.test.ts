// What only pi does. conformance.test.ts has the scenarios that all harnesses share.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createHarnessMachine } from './support/machine.ts';
import { piDriver } from './support/pi.ts';

it('wakes a conversation whose tool call was interrupted while a notice was unread', async () => {
  const machine = await createHarnessMachine([piDriver]);
  const conversation = await machine.openConversation(piDriver);
  await conversation.startTurn({ shell: 'heed watch file done --note INTERRUPTED; touch started; sleep 600' });
  await expect.poll(() => existsSync(join(machine.heed.project, 'started'))).toBe(true);
  await machine.fireWatch(join(machine.heed.project, 'done'));

  conversation.terminal.pressKey('Escape');
  await expect.poll(() => conversation.countInInputs('Your note: INTERRUPTED')).toBe(1);
});
