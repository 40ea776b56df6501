import { renameSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { writeTestFile } from '../../../test/support/files.ts';
import { createTestDaemon } from '../../../test/support/test-daemon.ts';

it('checks a watch immediately when a symlink in a watched directory is retargeted', async () => {
  const { root, runScript, listChecks, takeNextItem } = await createTestDaemon({ realTime: true });
  const [link, newLink] = [join(root, 'current'), join(root, 'draft')];
  symlinkSync(writeTestFile(join(root, 'a/v'), 'one'), link);
  symlinkSync(writeTestFile(join(root, 'b/v'), 'two'), newLink);
  const script = `const { text } = await fs.read(${JSON.stringify(link)}); if (text === 'two') await sink.wait.resolve('met');`;
  const { flow_id } = await runScript(script, {
    trigger: { schedule: { interval: '1d', on_change: true } },
    fs: { read: [root] },
  });
  // Subscribing to a new path triggers a second check, which would see the change without a file event.
  await expect.poll(async () => (await listChecks(flow_id)).length).toBeGreaterThanOrEqual(2);
  renameSync(newLink, link);
  expect((await takeNextItem()).outcome).toBe('met');
});
