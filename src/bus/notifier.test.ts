import { createHmac } from 'node:crypto';
import { expect, it, vi } from 'vitest';
import { buildDraft } from '../../test/support/bundles.ts';
import { NOTIFY_SCRIPT } from '../../test/support/templates.ts';
import { SITE_HOST, createSiteFixture } from '../../test/support/web-fixtures.ts';
import { buildWebhookRequest } from './webhook-message.ts';

async function createWebhookFixture(format) {
  const heed = await createSiteFixture();
  const { secret } = await heed.operator('notify.set', { url: `https://${SITE_HOST}/hook/private`, format });
  const getSentRequests = () => heed.site.requests.slice(1);
  const waitUntilQueueIsEmpty = () => expect.poll(async () => (await heed.agent('notify.status')).waiting).toBe(0);
  await waitUntilQueueIsEmpty();
  return { ...heed, secret, getSentRequests, waitUntilQueueIsEmpty };
}

it('retries a signed tray notification with the same id after a restart', async () => {
  const { agent, serve, getSentRequests, secret, restartDaemon, waitUntilQueueIsEmpty } = await createWebhookFixture();
  serve({ status: 500 });
  await agent('procedure.propose', { ...buildDraft(), intent: 'x' });
  await expect.poll(async () => (await agent('notify.status')).last_error).toContain('500');
  await restartDaemon(async () => serve('ok'));
  await waitUntilQueueIsEmpty();

  const [firstRequest, { headers, body }] = getSentRequests();
  const signature = createHmac('sha256', Buffer.from(secret.slice(6), 'base64'))
    .update(`${headers['webhook-id']}.${headers['webhook-timestamp']}.${body}`)
    .digest('base64');
  expect(headers['webhook-signature']).toBe(`v1,${signature}`);
  expect(headers['webhook-id']).toBe(firstRequest.headers['webhook-id']);
  expect(JSON.parse(body).title).toBe('To decide: Add flow_release 1.0.0');
});

it('does not store the webhook URL in plain text, even after a failed request', async () => {
  const { agent, serve, dumpTables } = await createWebhookFixture();
  serve({ status: 500 });
  await agent('procedure.propose', { ...buildDraft(), intent: 'x' });
  await expect.poll(async () => (await agent('notify.status')).last_error).toContain('500');
  expect(JSON.stringify(await dumpTables())).not.toContain('/hook/private');
});

it('omits the title of a personal procedure', async () => {
  const { agent, getSentRequests, waitUntilQueueIsEmpty } = await createWebhookFixture('ntfy');
  await agent('procedure.propose', { ...buildDraft({ scope: 'personal' }), intent: 'x' });
  await waitUntilQueueIsEmpty();
  expect(getSentRequests()[0].body).toMatch(/^To decide: A personal matter\nheed tray \w+$/);
});

it("sends a `notify: 'me'` item to the person instead of the agent, with Slack markup escaped", async () => {
  const { installTemplate, createWatch, getSentRequests, listUnreadItems, operator, waitUntilQueueIsEmpty } =
    await createWebhookFixture('slack');
  await installTemplate({}, `await sink.digest('$self', { title: '<!channel> & co', body: '' });`);
  await createWatch({}, { notify: 'me' });
  await waitUntilQueueIsEmpty();
  expect(JSON.parse(getSentRequests()[0].body).text).toBe('&lt;!channel&gt; &amp; co');
  expect(await listUnreadItems()).toEqual([]);
  expect(await listUnreadItems({}, operator)).toHaveLength(1);
});

it('reports a wake-up once after it is unread for five minutes', async () => {
  const { runScript, takeNextItem, advanceClock, getSentRequests, waitUntilQueueIsEmpty } =
    await createWebhookFixture();
  await runScript(NOTIFY_SCRIPT);
  await takeNextItem();
  await runScript(NOTIFY_SCRIPT);
  await advanceClock(299_000);
  expect(getSentRequests()).toEqual([]);
  await advanceClock(1000);
  await expect.poll(() => getSentRequests().length).toBe(1);
  await advanceClock(600_000);
  await waitUntilQueueIsEmpty();
  expect(getSentRequests().map(({ body }) => JSON.parse(body).title)).toEqual([
    '1 wake-up for project went unread for five minutes',
  ]);
});

it('drops a message after four rejections, and retains the error in notify.status', async () => {
  const { agent, serve, getSentRequests, advanceClock } = await createWebhookFixture();
  serve({ status: 400 });
  await agent('procedure.propose', { ...buildDraft(), intent: 'x' });
  await expect
    .poll(() => advanceClock(1000).then(() => agent('notify.status')))
    .toMatchObject({ waiting: 0, last_error: expect.stringMatching(/dropped.*400/) });
  expect(getSentRequests()).toHaveLength(4);
});

it('sends nothing after HTTP 410, even after a restart', async () => {
  const { agent, serve, getSentRequests, advanceClock, restartDaemon } = await createWebhookFixture();
  serve({ status: 410 });
  await agent('procedure.propose', { ...buildDraft(), intent: 'x' });
  await expect.poll(() => agent('notify.status')).toMatchObject({ disabled: true });
  await restartDaemon();
  await agent('procedure.propose', { ...buildDraft({ flow_id: 'flow_other' }), intent: 'x' });
  await advanceClock(3_600_000);
  expect(await agent('notify.status')).toMatchObject({ waiting: 1, last_error: expect.stringContaining('410') });
  expect(getSentRequests()).toHaveLength(1);
});

it('sends the message that got HTTP 410 to the next webhook that is set', async () => {
  const { agent, operator, serve, getSentRequests, waitUntilQueueIsEmpty } = await createWebhookFixture();
  serve({ status: 410 });
  await agent('procedure.propose', { ...buildDraft(), intent: 'x' });
  await expect.poll(() => agent('notify.status')).toMatchObject({ disabled: true });
  serve('ok');
  await operator('notify.set', { url: `https://${SITE_HOST}/hook/new` });
  await waitUntilQueueIsEmpty();
  expect(getSentRequests()[1].headers['webhook-id']).toBe(getSentRequests()[0].headers['webhook-id']);
  expect(await agent('notify.status')).toMatchObject({ disabled: false, last_error: null });
});

it('waits until the date in Retry-After', async () => {
  const { agent, serve, getSentRequests, advanceClock, waitUntilQueueIsEmpty, clock } = await createWebhookFixture();
  const setTimer = vi.spyOn(clock, 'setTimer');
  const retryAt = clock.now() + 60_000;
  serve({
    status: 429,
    headers: { date: new Date(1000).toUTCString(), 'retry-after': new Date(61_000).toUTCString() },
  });
  await agent('procedure.propose', { ...buildDraft(), intent: 'x' });
  await expect.poll(async () => (await agent('notify.status')).last_error).toContain('429');
  serve('ok');
  await expect.poll(() => setTimer).toHaveBeenCalledWith(retryAt, expect.any(Function));
  await advanceClock(59_000);
  expect(getSentRequests()).toHaveLength(1);
  await advanceClock(1000);
  await waitUntilQueueIsEmpty();
  expect(Number(getSentRequests()[1].headers['webhook-timestamp'])).toBe(Math.floor(retryAt / 1000));
});

const NTFY_WEBHOOK = { url: 'https://me:p%40ss@ntfy.example.test/topic', format: 'ntfy', secret: 'whsec_' };

it("sends the URL's credentials as Basic authorization", () => {
  const { headers } = buildWebhookRequest(NTFY_WEBHOOK, 'id', { title: 'title', body: '' }, 0, 0);
  expect(headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
});

it('truncates an ntfy message to 4,000 bytes', () => {
  const { body } = buildWebhookRequest(NTFY_WEBHOOK, 'id', { title: '😀'.repeat(2000), body: '' }, 0, 0);
  expect(body).toBe('😀'.repeat(1000));
});
