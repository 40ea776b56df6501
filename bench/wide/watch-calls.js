// The operations on watches, packages, events and inboxes. See operations.js for the form of an entry.
import { writeFileSync } from 'node:fs';
import { buildWebhookHeaders } from '../../test/support/github-mock.js';
import { approvePackage } from '../daemon.js';
import { createWatch } from './fixtures.js';
import { generateName, buildPackageSource, buildTemplateSource, buildWatchRequest, WEBHOOK_SECRET } from './seed.js';

async function startCommand({ agent, project }) {
  const command = { name: 'build', run: generateName() };
  await agent('command.start', { ...command, log: `${project}/build.log` });
  return command;
}

async function createWatchingSession(store) {
  const session = generateName();
  await store.agent('session.open', { session, worktree: store.project });
  await createWatch(store, { session });
  return { session };
}

const buildTaskRequest = async (store) => ({ ...(await createWatch(store)), incarnation: 1 });

async function createTask(store) {
  const { task_id } = await store.agent('task.create', await buildTaskRequest(store));
  return { task_id };
}

async function createInstanceRef({ operator }) {
  const { id } = await operator('principal.add', { name: generateName(), role: 'agent' });
  return { package: 'plain', agent_id: id };
}

export const buildWatchCalls = (store) => {
  const { agent, operator, core, otherAgent } = store;
  const liveWatchRef = { flow_id: store.liveWatchId };
  const prepareToggle = (setupOperation) => async () => {
    await agent(setupOperation, liveWatchRef);
    return [agent, liveWatchRef, 'changed'];
  };
  return {
    'flow.instantiate': () => [agent, buildWatchRequest('timed'), 'new'],
    'flow.instance.end': async () => [agent, await createWatch(store), 'ended'],
    'flow.instance.live': () => [core, {}, 'instances'],
    'flow.disable': prepareToggle('flow.enable'),
    'flow.enable': prepareToggle('flow.disable'),
    'flow.list': () => [agent, { limit: 50 }, 'flows'],
    'flow.list live': () => [agent, { live: true, limit: 50 }, 'flows'],
    'flow.list as the operator': () => [operator, { live: true, limit: 50 }, 'flows'],
    'flow.health': () => [operator, { limit: 50 }, 'flows'],
    'flow.search': () => [operator, {}, 'flows'],
    'flow.search with no match': () => [operator, { q: 'absent' }],
    'overview.problems': () => [operator, {}],
    'overview.conversations': () => [operator, {}, 'agents'],
    'overview.timeline': () => [operator, {}, 'waits'],
    'overview.dismiss_wait': () => [operator, { flow_id: store.endedWatchId }],
    'overview.dismiss_notices': () => [operator, { agent_id: store.agentId, last_seq: 1 }],
    'flow.get': () => [agent, liveWatchRef, 'last_item'],
    'flow.check': () => [operator, liveWatchRef, 'run_id'],
    'flow.history': () => [agent, { flow_id: store.endedWatchId }, 'runs'],
    'flow.recent': () => [agent, { flow_ids: [store.liveWatchId, store.endedWatchId] }, 'recent'],
    'flow.dry_run': () => [agent, liveWatchRef, 'summary'],
    'flow.install': () => [
      operator,
      buildPackageSource(generateName(), { sinks: [{ agent: store.otherAgentId, digest_max: 'wake' }] }),
    ],
    'flow.instance.ensure': async () => [core, { ...(await createInstanceRef(store)), version: 1 }, 'new'],
    'flow.instance.remove': async () => {
      const instanceRef = await createInstanceRef(store);
      await core('flow.instance.ensure', { ...instanceRef, version: 1 });
      return [core, instanceRef, 'removed'];
    },

    'package.register': () => [operator, buildTemplateSource(generateName()), 'new'],
    'package.propose': () => [otherAgent, { ...buildTemplateSource(generateName()), intent: 'To time it.' }],
    'package.get': () => [core, { package: 'seeded' }, 'script'],
    'package.versions': () => [operator, {}, 'versions'],
    'package.versions of one template': () => [operator, { package: 'timed' }, 'versions'],
    'package.card': () => [operator, { package: 'seeded' }, 'text'],
    'package.approve': async () => {
      const {
        package: name,
        version,
        code_hash,
      } = await operator('package.register', buildTemplateSource(generateName()));
      return [operator, { package: name, version, code_hash }];
    },
    'package.revoke': async () => {
      const approved = await approvePackage(operator, buildTemplateSource(generateName()));
      await agent('flow.instantiate', buildWatchRequest(approved.package));
      return [operator, approved, 'stopped'];
    },
    'package.upgrade_status': () => [agent, {}],
    'package.list': () => [agent, {}, 'packages'],

    'event.publish': () => [
      operator,
      { events: [{ module: 'bench', name: 'tick', version: 1, event_key: generateName() }] },
      'accepted',
    ],
    events_get: () => [core, { event_key: `${store.endedWatchId}:1`, event_name: 'flow_instance_created' }, 'body'],
    'command.start': () => [agent, { name: generateName(), run: generateName(), log: `${store.project}/build.log` }],
    'command.resolve': () => [agent, { name: 'build' }],
    'command.list': () => [agent, {}],
    'command.get': async () => [agent, { run: (await startCommand(store)).run }],
    async 'command.log'() {
      const command = { name: 'build', run: generateName(), log: `${store.project}/build.run_0123456789ab.log` };
      writeFileSync(command.log, 'A line of output\n');
      await agent('command.start', command);
      return [operator, { run: command.run, agent_id: store.agentId }, 'text'];
    },
    'command.kill': async () => [agent, { run: (await startCommand(store)).run }, 'requested'],
    'command.flush': () => [agent, { log: `${store.project}/build.log` }],
    'command.finish': async () => [
      agent,
      { ...(await startCommand(store)), status: 0, signal: null, tail: '' },
      'current',
    ],
    'hook.github': () => {
      const body = JSON.stringify({ action: 'completed' });
      const signature = buildWebhookHeaders(WEBHOOK_SECRET, 'check_run', body)['x-hub-signature-256'];
      return [core, { event: 'check_run', delivery: generateName(), signature, body }, 'accepted'];
    },
    'hook.gitlab': () => {
      const headers = { event: 'Job Hook', delivery: generateName(), timestamp: '', signature: '' };
      return [core, { ...headers, token: WEBHOOK_SECRET, body: '{}' }, 'accepted'];
    },

    'inbox.wait': () => [otherAgent, { timeout_ms: 0, limit: 5 }, 'items'],
    'inbox.wait with a long history': () => [agent, { timeout_ms: 0, limit: 5 }, 'items'],
    'inbox.wait for one watch': () => [agent, { ...liveWatchRef, timeout_ms: 0, limit: 5 }, 'items'],
    'inbox.wait in a session': async () => [
      agent,
      { ...(await createWatchingSession(store)), timeout_ms: 0, limit: 5 },
      'items',
    ],
    'inbox.reserve': async () => {
      const { items } = await agent('inbox.wait', { ...(await createWatch(store)), timeout_ms: 0 });
      return [agent, { seqs: items.map(({ seq }) => seq), lease_ms: 1000 }, 'seqs'];
    },
    'inbox.release': () => [agent, { seqs: [1], reserved_until: 1 }],
    'inbox.hold': () => [agent, { session: generateName(), hold_id: 'hold', duration_ms: 0 }],
    'inbox.ack': async () => {
      const { items } = await agent('inbox.wait', { ...(await createWatch(store)), timeout_ms: 0 });
      return [agent, { seqs: items.map(({ seq }) => seq) }, 'acknowledged'];
    },
    'inbox.list of every agent': () => [operator, { limit: 50 }, 'items'],
    'inbox.list': () => [operator, { agent_id: store.agentId, limit: 50 }, 'items'],
    'task.create': async () => [agent, await buildTaskRequest(store), 'task_id'],
    'task.get': async () => [agent, await createTask(store), 'task_id'],
    'task.cancel': async () => [agent, await createTask(store)],
    'session.open': () => [agent, { session: generateName(), worktree: store.project }],
    'session.claim': async () => [agent, { session: generateName(), flow_ids: [(await createWatch(store)).flow_id] }],
    'session.stop': () => [agent, { session: generateName() }],
    'session.list': () => [agent, {}, 'sessions'],
    'session.outlook': async () => [agent, await createWatchingSession(store), 'watches'],
    'session.close': async () => {
      const session = generateName();
      await agent('session.open', { session, worktree: store.project });
      return [agent, { session }];
    },
  };
};
