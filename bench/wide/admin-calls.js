// The operations on people, settings and bounds. See operations.js for the form of an entry.
import { createDirectory, createMovedProject, createProject } from './fixtures.js';
import { generateName } from './seed.js';

const passphrase = 'a benchmark passphrase';

export const buildAdminCalls = (store) => {
  const { agent, operator } = store;
  const createPerson = async () => {
    const name = generateName();
    const [call] = await store.addAgents(1, { name, role: 'editor' });
    return { name, call, ...(await call('passphrase.change', { passphrase })) };
  };
  const createAgent = async () => (await operator('principal.add', { name: generateName(), role: 'agent' })).id;
  const buildCredential = () => ({ name: generateName(), secret: 'a benchmark secret', host: 'site.example.test' });
  return {
    whoami: () => [agent, {}, 'id'],
    'operation.list': () => [operator, {}, 'operations'],
    'principal.add': () => [operator, { name: generateName(), role: 'agent' }],
    'principal.list': () => [operator, { limit: 10 }, 'principals'],
    'principal.remove': async () => [operator, { principal_id: await createAgent() }],
    'token.issue': async () => {
      const { id } = await operator('principal.add', { name: generateName(), role: 'editor' });
      return [operator, { principal_id: id }, 'token'];
    },
    'token.rotate': async () => [operator, { principal_id: await createAgent() }, 'token'],
    'token.revoke': async () => {
      const { call } = await createPerson();
      const [{ id, tokens }] = (await call('principal.list', {})).principals;
      return [operator, { principal_id: id, token_id: tokens[0].token_id }];
    },
    'passphrase.change': async () => [(await createPerson()).call, { passphrase }],
    'passphrase.login': async () => [agent, { name: (await createPerson()).name, passphrase }, 'token'],
    'passphrase.reset': async () => [agent, { recovery_code: (await createPerson()).recovery_code, passphrase }],
    'hub.sign_in': () => [agent, { secret: store.operatorToken }, 'token'],
    'hub.sign_out': () => [operator, {}],
    'audit.list': () => [operator, { limit: 50 }, 'entries'],
    'audit.list as an editor': async () => [(await createPerson()).call, { limit: 50 }],
    'changes.wait': () => [operator, { timeout_ms: 0 }, 'mark'],
    'daemon.statistics': () => [operator, {}, 'live_watches'],

    'bounds.card': () => [agent, { roots: [createDirectory(store)] }, 'changes'],
    'bounds.allow': () => [operator, { roots: [createDirectory(store)] }],
    'bounds.list': () => [operator, {}, 'directories'],
    'bounds.remove': async () => {
      const roots = [createDirectory(store)];
      await operator('bounds.allow', { roots });
      return [operator, { roots }];
    },
    'project.init': () => [operator, { project: createDirectory(store), starters: false }, 'agent_token'],
    'project.list': () => [operator, {}, 'projects'],
    'harness.check': () => [operator, { project: store.project }],
    'project.move': async () => [operator, await createMovedProject(store), 'to'],
    'project.remove': async () => [operator, { project: await createProject(store) }, 'vault_id'],
    'vault.add': () => [operator, { vault_id: generateName() }],
    'vault.list': () => [agent, {}, 'vaults'],
    'vault.allow': () => [operator, { tools: [generateName()] }],
    'vault.disallow': async () => {
      const tools = [generateName()];
      await operator('vault.allow', { tools });
      return [operator, { tools }, 'tools'];
    },
    'vault.policy': () => [operator, { session_extraction: true }],
    'gate.set': () => [operator, { gate: 'runs', open: true }, 'open'],
    'gate.list': () => [agent, {}, 'gates'],

    'credential.set': () => [operator, buildCredential()],
    'credential.remove': async () => [
      operator,
      { name: (await operator('credential.set', buildCredential())).name },
      'removed',
    ],
    'credential.list': () => [agent, {}, 'credentials'],
    // No `url` is set, because every later tray item would be sent to that URL.
    'notify.set': () => [operator, {}],
    'notify.status': () => [agent, {}],
  };
};
