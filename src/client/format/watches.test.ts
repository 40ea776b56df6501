import { expect, it } from 'vitest';
import { HOUR, SECOND } from '../../core/duration.ts';
import { describeItem } from './watches.ts';

const describeResult = (ageMs) =>
  describeItem({ flow_id: 'file_1', kind: 'digest', outcome: 'met', title: 'Done', links: [], at: Date.now() - ageMs });

it('gives the age of a notice only if it is over a minute old', () => {
  expect(describeResult(30 * SECOND)).toBe('[met] Done (file_1)');
  expect(describeResult(3 * HOUR)).toBe('[met] Done (file_1)\n  This notice is from 3h ago.');
});
