import { describe, expect, it } from 'vitest';
import { buildCallScript } from '../../test/support/templates.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';

describe('kv', () => {
  it('keeps the values of a failed check, and enforces its size limits', async () => {
    const { runScript, operator } = await createTestDaemon();
    const exceedTotalLimit = `(async () => { for (let n = 0; n < 17; n++) await kv.set('big' + n, 'x'.repeat(65000)); })()`;
    const secondCheckScript = buildCallScript(
      `kv.get('__proto__')`,
      `kv.delete('__proto__')`,
      `kv.get('__proto__')`,
      `kv.set('k'.repeat(257), 1)`,
      `kv.set('k', 'x'.repeat(65535))`,
      exceedTotalLimit,
    );
    const { flow_id } = await runScript(
      `if (!await kv.get('__proto__')) { await kv.set('__proto__', { a: ['\\0'] }); throw 1; } ${secondCheckScript}`,
    );
    expect((await operator('flow.check', { flow_id })).result).toEqual([
      { a: ['\0'] },
      true,
      null,
      'kv_limit',
      'kv_limit',
      'kv_limit',
    ]);
  });
});
