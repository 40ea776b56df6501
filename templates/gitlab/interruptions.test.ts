import { expect, it } from 'vitest';
import { findInterruption } from './interruptions.ts';

const REMOVAL = 'removed this merge request from the merge train because the pipeline failed. [Learn more](url).';

it.each([
  [[REMOVAL, 'changed the description'], 'dequeued'],
  [['removed this merge request from the merge train'], 'dequeued'],
  [['canceled the automatic merge'], 'auto_merge_disabled'],
  [['cancelled automatic add to merge train'], 'auto_merge_disabled'],
  [['aborted the automatic merge because the source branch was updated', 'added 1 commit'], 'auto_merge_disabled'],
  [[REMOVAL, 'added 2 commits'], undefined],
  [[REMOVAL, 'started a merge train'], undefined],
  [[REMOVAL, 'added this merge request to the merge train at position 2'], undefined],
  [['canceled the automatic merge', 'enabled an automatic merge when all merge checks for abc pass'], undefined],
])('the system notes %j give the interruption %s', (bodies, kind) => {
  expect(findInterruption(bodies.map((body, id) => ({ id, body })))?.kind).toBe(kind);
});
