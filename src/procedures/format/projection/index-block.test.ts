import { expect, it } from 'vitest';
import { buildBundle } from '../../../../test/support/bundles.ts';
import { renderIndexBlock } from './index-block.ts';

it('limits the index block to 4 KiB for 500 procedures', () => {
  const block = renderIndexBlock(
    Array.from(
      { length: 500 },
      (_, index) => buildBundle({ flow_id: `flow_${index}`, summary: '長'.repeat(4000) }).flow,
    ),
  );
  expect(Buffer.byteLength(block)).toBeLessThan(4096);
  expect(block).toMatch(/and \d+ more/);
});
