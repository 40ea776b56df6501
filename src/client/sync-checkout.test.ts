import { join } from 'node:path';
import { expect, it } from 'vitest';
import { buildDraft } from '../../test/support/bundles.ts';
import { createTempDirectory, writeTestFile } from '../../test/support/files.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';
import { serializeBundle } from '../procedures/format/bundle.ts';
import { syncCheckout } from './sync-checkout.ts';

it('transfers bundles only if the checkout lacks a current export', async () => {
  const { agent, saveProcedure, decideProposal } = await createTestDaemon();
  const root = createTempDirectory();
  async function syncWithBundles() {
    let wasTransferred = false;
    const call = (name, request) => {
      wasTransferred ||= request.with_bundles === true;
      return agent(name, request);
    };
    const { bundles, newlyRetired } = await syncCheckout(call, root, undefined, { with_bundles: true });
    return { bundles, newlyRetired, wasTransferred };
  }
  await saveProcedure(buildDraft());
  await saveProcedure(buildDraft({ flow_id: 'flow_old' }));
  await decideProposal(await agent('procedure.delete', { flow_id: 'flow_old', intent: 'x' }));

  const first = await syncWithBundles();
  expect(first).toMatchObject({ newlyRetired: ['flow_old'], wasTransferred: true });
  for (const bundle of first.bundles)
    writeTestFile(join(root, `.heed/flows/${bundle.flow.flow_id}.json`), serializeBundle(bundle));
  expect(await syncWithBundles()).toEqual({ ...first, wasTransferred: false });

  await saveProcedure(buildDraft({ version: '1.0.1', title: 'Changed' }));
  const { bundles } = await syncWithBundles();
  expect(bundles.find(({ flow }) => flow.flow_id === 'flow_release').flow.title).toBe('Changed');
});
