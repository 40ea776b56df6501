import { createTestDaemon } from './test-daemon.ts';

const WAIT_TEMPLATE = {
  summary: ['{key} is ready'],
  params: {
    key: { type: 'string', max_bytes: 200 },
    result: { type: 'enum', values: ['none', 'met', 'failed', 'error'], default: 'none' },
  },
};

const WAIT_SCRIPT = `
  if (params.result === 'error') throw new Error('the check broke');
  if (params.result === 'none') return 'not yet';
  await sink.digest(self.agent_id, { title: params.key + ' has ' + params.result, body: '' });
  await sink.wait.resolve(params.result);
  await instance.end();`;

/** Adds `setWait` to a test daemon. It creates a watch that has `result` at its first check. */
export async function addWaitFixture(heed) {
  await heed.installTemplate(WAIT_TEMPLATE, WAIT_SCRIPT);
  async function setWait(key, result = 'none', overrides = {}, caller = heed.agent) {
    // With the manual clock, watches would otherwise have no order in time.
    heed.clock.advance?.(1);
    return (await heed.createWatch({ key, result }, { expires_in: '30d', ...overrides }, caller)).flow_id;
  }
  return Object.assign(heed, { setWait });
}

export const createWaitFixture = async () => addWaitFixture(await createTestDaemon());
