import { expect, it } from 'vitest';
import { MINUTE } from '../../src/core/duration.ts';
import { buildDraft } from '../support/bundles.ts';
import { describeHub, MARKUP } from '../support/hub-fixture.ts';
import { addWaitFixture } from '../support/waits.ts';

describeHub('the Overview', (startHub) => {
  it('shows problems, decisions, conversations and the timeline as they change, with the count in the title', async () => {
    const hub = await addWaitFixture(await startHub());
    const { page, agent, setWait } = hub;
    // The rows and the counts come from separate requests, so the rows can be one reload behind.
    const pollRowText = (worktree) =>
      expect.poll(() => page.locator('.conversation', { hasText: worktree }).innerText());
    await hub.saveProcedure(buildDraft());
    await hub.open('');
    await hub.waitForText('Nothing needs you');
    await expect.poll(() => page.title()).toBe('Overview · Heed');

    await agent('session.open', { session: 'one', worktree: '/code/cart', harness: 'claude-code' });
    await agent('session.open', { session: 'two', worktree: '/code/taxes', harness: 'codex' });
    const { run } = await agent('run.start', { flow_id: 'flow_release', session: 'one' });
    await agent('run.advance', { run_id: run.run_id, to_status: 'done', session: 'one' });
    await agent('session.stop', { session: 'one' });
    await setWait('backfill', 'none', { session: 'two' });
    await setWait(MARKUP, 'failed', { session: 'two' });

    await hub.waitForText('Problems (1)');
    await hub.waitForText('Decisions (1)');
    await expect.poll(() => page.title()).toBe('(2) Overview · Heed');
    await pollRowText('cart').toMatch(/Claude Code.*decision.*A sign-off.*Prepare.*Step 1 of 2 · Release/s);
    await pollRowText('taxes').toMatch(/Codex.*working.*Failed wait.*backfill is ready\s+<?\d+m/s);
    await page.getByRole('link', { name: `${MARKUP} is ready: failed after` }).focus();
    await expect.poll(() => page.locator('.timeline-caption').innerText()).toContain(MARKUP);
    await hub.expectAccessible();

    await hub.pressByRole('button', 'Dismiss');
    await page.getByText('Problems (1)').waitFor({ state: 'detached' });
    await hub.pressByRole('link', 'Watches');
    await expect.poll(() => page.title()).toBe('(1) Watches · Heed');

    await setWait('oldest', 'failed', { session: 'two' });
    for (let index = 0; index < 6; index++) await setWait(`newer ${index}`, 'failed');
    await hub.pressByRole('link', 'Overview');
    await hub.waitForText('These are the newest 6');
    await pollRowText('taxes').toContain('Failed wait');

    // The timeline has no lane for the open wait, and then none for the met one.
    await hub.waitForText('and 1 more at the same times');
    await setWait('last', 'met');
    await hub.waitForText('and 2 more at the same times');
    expect(await page.locator('.timeline-wait.bad').count()).toBe(8);
  });

  it('dismisses an unread notice, which stays in the inbox', async () => {
    const hub = await addWaitFixture(await startHub({ realTime: false }));
    await hub.setWait('build', 'met');
    await hub.advanceClock(6 * MINUTE);
    await hub.open('overview');
    await hub.waitForText('Problems (1)');

    await hub.pressByRole('button', 'Dismiss');

    await hub.waitForText('Nothing needs you');
    expect(await hub.listUnreadItems()).toHaveLength(1);
  });

  it('shows an editor and a viewer only their own agents, and lets only the editor dismiss', async () => {
    const hub = await addWaitFixture(await startHub());
    await hub.setWait('operator', 'failed');

    for (const [role, dismissCount] of Object.entries({ editor: 1, viewer: 0 })) {
      await hub.open('overview', role);
      await hub.waitForText('You have no agent yet');
      const agent = await hub.addPrincipal('agent', { owner: (await hub.getPerson(role)).id });
      await hub.setWait(role, 'failed', {}, agent);

      await hub.waitForText('Problems (1)');
      expect(await hub.page.locator('.problem').innerText()).toContain(`${role} has failed`);
      expect(await hub.page.getByRole('button', { name: 'Dismiss' }).count()).toBe(dismissCount);
    }
  });
});
