import { recordAuditEntry } from '../access/audit.ts';
import { listCredentials, describeCredentialUsage, type Credentials } from '../access/credentials.ts';
import { getWebhookCredentialName, parseCredentialSite, type ForgeName } from '../contract/forges.ts';
import type { credentialOperations } from '../contract/operations/credentials.ts';
import type { PublishedEvent } from '../contract/operations/events.ts';
import type { OperationHandlers } from '../contract/operations/index.ts';
import { getEventTopic } from '../engine/events/matching.ts';
import type { PendingEvent } from '../engine/events/publish.ts';
import type { BoundsService } from './bounds/bounds-service.ts';
import { NO_BOUNDS } from './bounds/bounds.ts';
import { parseGithubWebhook } from '../forges/github/webhook.ts';
import { parseGitlabWebhook } from '../forges/gitlab/webhook.ts';
import type { WatchDependencies } from './dependencies.ts';

export function createCredentialHandlers(
  { store, clock, engine }: WatchDependencies,
  credentials: Credentials,
  bounds: BoundsService,
): OperationHandlers<typeof credentialOperations> {
  const findWebhookSecret = (forge: ForgeName) => credentials.findSecret(getWebhookCredentialName(forge));
  async function publishWebhook(event: PublishedEvent): Promise<{ accepted: boolean }> {
    const pendingEvent: PendingEvent = { topic: getEventTopic(event, ''), event };
    await engine.publish([pendingEvent]);
    return { accepted: pendingEvent.publishStatus !== 'duplicates' };
  }

  return {
    'credential.set': (input, { caller }) =>
      store.write(async (tx) => {
        const actor = { caller, now: clock.now() };
        const existingCredentials = await listCredentials(tx);
        const credential = await credentials.set(tx, input, actor);
        const isNewSite =
          (parseCredentialSite(credential.name)?.forge ?? credential.name) !== credential.name &&
          !existingCredentials.some(({ name }) => name === credential.name);
        if (isNewSite) await bounds.allow(tx, NO_BOUNDS, actor);
        return { name: credential.name, used_for: describeCredentialUsage(credential) };
      }),

    'credential.remove': ({ name }, { caller }) =>
      store.write(async (tx) => {
        await recordAuditEntry(tx, { caller, now: clock.now() }, 'credential.remove', name);
        return { removed: await credentials.remove(tx, name) };
      }),

    'credential.list': async () => ({
      credentials: (await store.read(listCredentials)).map((credential) => ({
        name: credential.name,
        used_for: describeCredentialUsage(credential),
      })),
    }),

    'hook.github': async (hook) => publishWebhook(parseGithubWebhook(hook, await findWebhookSecret('github'))),
    'hook.gitlab': async (hook) =>
      publishWebhook(parseGitlabWebhook(hook, await findWebhookSecret('gitlab'), clock.now())),
  };
}
