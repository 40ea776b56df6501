import { expect, it } from 'vitest';
import { OutputSummary } from './output-summary.ts';

it('finds a coloured first error that is split across chunks, with the lines after it', () => {
  const summary = new OutputSummary();
  const output = Buffer.from('building\n\u001B[31merror\u001B[0m: é\r\n --> a.rs:1\n  |\nmore\nerror: second\n');

  for (const byte of output) summary.append(Buffer.of(byte));

  expect(summary.formatFirstError()).toBe('error: é\n --> a.rs:1\n  |');
});

it('redacts a secret that the length limit would split', () => {
  const summary = new OutputSummary();

  summary.append(Buffer.from(`error: ${'.'.repeat(370)} heed_agent_${'0a1b'.repeat(12)}\n`));

  expect(summary.formatFirstError()).toMatch(/ \[REDACTED\]$/);
});
