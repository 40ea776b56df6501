import { describe, expect, it } from 'vitest';
import { buildCallScript } from '../../test/support/templates.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';

describe('grants', () => {
  it('are required for sinks, ports and again()', async () => {
    const { runScript, addPrincipal, listUnreadItems, waitForCheck } = await createTestDaemon();
    const other = await addPrincipal('agent');
    const item = `{ title: 't', body: '' }`;
    const script = buildCallScript(
      `sink.digest('${other.id}', ${item})`,
      `sink.digest(self.agent_id, ${item}, 'wake')`,
      `sink.wait.resolve('met')`,
      `sink.status('${other.id}', 's')`,
      'net.listening(80)',
      'again(5)',
      `sink.digest(self.agent_id, ${item})`,
      `sink.status(self.agent_id, 'on my way')`,
    );
    const { result, flow_id } = await runScript(script, {
      sinks: [{ agent: '$self', digest_max: 'piggyback' }],
      status: ['$self'],
      net: { loopback: { min: 81, max: 90 } },
    });
    expect(result).toEqual([...Array.from({ length: 6 }, () => 'denied'), true, true]);
    expect(await listUnreadItems()).toMatchObject([{ action: 'piggyback' }]);
    expect((await waitForCheck(flow_id)).status).toBe('on my way');
  });

  it('do not allow an item that exceeds its limits', async () => {
    const { runScript } = await createTestDaemon();
    const items = [
      `title: 'x'.repeat(201)`,
      `body: 'é'.repeat(2049)`,
      `data: 'x'.repeat(8192)`,
      `links: [{ kind: 'url', url: 'javascript:1' }]`,
      'extra: 1',
    ];
    const { result } = await runScript(
      buildCallScript(...items.map((fields) => `sink.digest('$self', { title: 't', body: '', ${fields} })`)),
    );
    expect(result).toEqual(items.map(() => 'sink_item_invalid'));
  });
});
