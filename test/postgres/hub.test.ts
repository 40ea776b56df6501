import { expect, it } from 'vitest';
import { PERSON_ROLES } from '../../src/contract/caller.ts';
import { crawlHub, seedMarkup } from '../support/hub-crawler.ts';
import { describeHub } from '../support/hub-fixture.ts';
import { serveTestDaemon } from '../support/hub-server.ts';

describeHub('two daemons', (startHub) => {
  it("shows each role the other daemon's data, and its changes live", async () => {
    const hub = await startHub();
    const { page, operator, agent, open, pressByRole, waitForText } = hub;
    await seedMarkup(hub);
    const { store, handlers } = await hub.joinCluster('second');
    const { url: peerUrl } = await serveTestDaemon({ ...hub, store, handlers });
    for (const role of PERSON_ROLES.toReversed()) {
      await open('', role, peerUrl);
      await crawlHub(hub);
    }
    await page.keyboard.type('gt');
    await waitForText('probe, version 1');

    const { proposal_id: id } = await agent('vault.allow', { tools: ['make'] });
    await pressByRole('link', 'Allow 1 tool');
    await pressByRole('button', 'Approve');

    await waitForText('Approved: Allow 1 tool');
    expect((await operator('tray.get', { id })).status).toBe('approved');

    await operator('hub.sign_out');
    await waitForText('Sign in to Heed');
  });
});
