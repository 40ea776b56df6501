import { expect, it } from 'vitest';
import { computeStateId } from './bundle.ts';

it('computes the state id as FNV-1a of key-sorted JSON', () => {
  // Computed independently of this code, for {"flow":{"a":"é","b":1},"steps":[]}.
  expect(computeStateId({ flow: { b: 1, a: 'é' }, steps: [] })).toBe('flowst1_e7b977e2e3ff3caa');
});
