import { utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildDraft } from '../../../test/support/bundles.ts';
import { waitUntilCacheable, writeTestFile } from '../../../test/support/files.ts';
import { createTestDaemon, getRefusalCode } from '../../../test/support/test-daemon.ts';
import { syncCheckoutAndListWarnings } from '../../client/sync-checkout.ts';

it('reuses the result of a sync until a file, a procedure or the proposal changes', async () => {
  const heed = await createTestDaemon({ realTime: true });
  await heed.saveProcedure(buildDraft());
  async function writeVersion(version) {
    const path = join(heed.root, '.heed/flows/release.json');
    utimesSync(writeTestFile(path, JSON.stringify(buildDraft({ version, summary: version }))), 1e9, 1e9);
    await waitUntilCacheable();
  }
  async function syncCheckout() {
    let wereFilesSent = false;
    const call = (name, input) => ((wereFilesSent ||= 'files' in input), heed.agent(name, input));
    const [warning] = await syncCheckoutAndListWarnings(call, heed.root);
    return { wereFilesSent, proposal_id: /tray_\w+/.exec(warning ?? '')?.[0] };
  }
  const startRun = () => heed.agent('run.start', { flow_id: 'flow_release' });

  await writeVersion('2.0.0');
  const first = await syncCheckout();
  expect(first).toEqual({ wereFilesSent: true, proposal_id: expect.any(String) });
  expect(await syncCheckout()).toEqual({ ...first, wereFilesSent: false });
  expect(await getRefusalCode(startRun())).toBe('state_conflict');

  await heed.decideProposal(first, heed.operator, false);
  expect(await syncCheckout()).toEqual({ wereFilesSent: true, proposal_id: undefined });
  expect(await syncCheckout()).toEqual({ wereFilesSent: false, proposal_id: undefined });
  expect((await startRun()).run.flow_version).toBe('1.0.0');

  await heed.saveProcedure(buildDraft({ flow_id: 'flow_other' }));
  expect((await syncCheckout()).wereFilesSent).toBe(true);

  await writeVersion('3.0.0');
  expect(await getRefusalCode(startRun())).toBe('state_conflict');
  expect(await syncCheckout()).toEqual({ wereFilesSent: true, proposal_id: expect.any(String) });
});
