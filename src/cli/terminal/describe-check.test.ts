import { expect, it } from 'vitest';
import { describeDryRun } from './describe-check.ts';

it('groups the checks of a dry run that differ only in their clock readings', () => {
  const runs = [1000, 1001].map((now) => ({
    state: 'failed',
    result: null,
    error: { code: 'captured' },
    calls: [
      { kind: 'now', args: [], result: now },
      { kind: 'net.fetch', args: ['https://example.test/'], error: { code: 'captured' } },
    ],
    calls_omitted: 0,
    logs: [],
  }));
  expect(describeDryRun({ flow_id: 'probe', version: 1, summary: { runs } }).split('\n').slice(1)).toEqual([
    '2 checks: stopped at a captured call',
    '  net.fetch("https://example.test/") → captured',
  ]);
});
