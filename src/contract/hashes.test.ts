import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { FIXTURES_DIRECTORY, hasFixtures } from '../../test/support/programs.ts';
import { toCanonicalJson } from '../core/json.ts';
import { bindParams } from '../watches/instances/param-values.ts';
import { computeCodeHash, computeWatchHash, computeWatchId } from './hashes.ts';

// @contract Test vectors
it.each([
  ['agent_47120287c700722b', {}, 'watch_78b36aaf3802c776'],
  ['agent_47120287c700722b', { path: '/work/notes/todo', interval: '15m' }, 'watch_bab31709f57dda03'],
  ['agent_d1e7002e2c9b9f43', { path: '/work/notes/todo', interval: '15m' }, 'watch_d5475a5580c9b252'],
  ['agent_47120287c700722b', { path: '/work/notes/todo', interval: '900s' }, 'watch_9ab76103d538a9e1'],
])("computes the contract's watch id for %s and %j", (agent, params, id) => {
  expect(computeWatchId('watch', agent, params)).toBe(id);
});

it("computes the contract's code hash", () => {
  expect(computeCodeHash('a', 'b')).toBe('cbca786f5bfade88b7953752a4144f71d49f585751311684635ed1169a956473');
});

// @contract Test vectors
it.skipIf(!hasFixtures)("matches basal's id vectors byte for byte, from the values as supplied", () => {
  const vectors = JSON.parse(readFileSync(`${FIXTURES_DIRECTORY}/instance-vectors/instance-ids.json`, 'utf8'));
  const inferDeclaration = (name, value) => {
    if (name === 'at') return { type: 'timestamp', max_ahead: '36500d' };
    return typeof value === 'number' ? { type: 'integer', min: -9, max: 9 } : { type: 'string', max_bytes: 4096 };
  };
  expect(vectors.length).toBeGreaterThan(4);
  for (const { template, agent_id, supplied_params, canonical_params, hash, flow_id } of vectors) {
    const params = Object.fromEntries(
      Object.entries(supplied_params).map(([name, value]) => [name, inferDeclaration(name, value)]),
    );
    const { values } = bindParams({ id: template, params, trigger: {} }, supplied_params, { now: 0, forbidden: [] });
    expect([
      toCanonicalJson(values),
      computeWatchHash(template, agent_id, values),
      computeWatchId(template, agent_id, values),
    ]).toEqual([canonical_params, hash, flow_id]);
  }
});
