import { hash } from 'node:crypto';
import { expect, it } from 'vitest';
import { readBundledTemplates } from '../../src/watches/templates/bundled/drafts.ts';
import { COMMIT_A, COMMIT_B } from '../../test/support/github-mock.js';
import { createGithubFixture } from '../../test/support/web-fixtures.ts';

/** The `kv` values that the scripts of 0.1.0 stored for a passing pull request with one comment, a commit without checks, and one release. */
const RELEASED_VALUES = {
  'github-pr': {
    state: { openedAt: 1, number: 12, sha: COMMIT_A, since: 1, stillness: { picture: 'a hash', since: 1 } },
    place: { number: 12, conflicted: false, ci: `${COMMIT_A} passed 0` },
    reviews: [],
    inline: [],
    comments: [1],
  },
  'github-ci': {
    state: { openedAt: 1, sha: COMMIT_B, stillness: { picture: hash('sha256', `${COMMIT_B} `), since: 1 } },
  },
  'github-release': { state: { ids: [1], oldest: 0 } },
};

/** Replaces a template's script with one that stores RELEASED_VALUES, and removes the parameter that 0.1.0 lacks. */
function buildReleasedSource(source) {
  const manifest = JSON.parse(source.manifest);
  const values = RELEASED_VALUES[manifest.id];
  if (!values) return source;
  delete manifest.params.prereleases;
  const script = `for (const [key, value] of ${JSON.stringify(Object.entries(values))}) await kv.set(key, value);`;
  return { manifest: JSON.stringify(manifest), script };
}

it('moves the watches of 0.1.0 to the new scripts, which report only what is new', async () => {
  const { github, operator, restartDaemon, createGithubWatch, checkAfter } = await createGithubFixture();
  async function upgradeTemplates(bundledTemplates) {
    await restartDaemon(undefined, { bundledTemplates });
    await operator('tray.decide', { id: (await operator('tray.list')).items[0].id, approve: true });
  }
  await upgradeTemplates(readBundledTemplates().map(buildReleasedSource));
  const pullWatch = await createGithubWatch('pr', { number: 12 }, { version: 2 });
  const ciWatch = await createGithubWatch('ci', { ref: COMMIT_B }, { version: 2 });
  const releaseWatch = await createGithubWatch('release', {}, { version: 2 });
  github.addCheckRun('test', 'success');
  github.addComment('comments', { id: 1, body: 'old' });
  github.addComment('comments', { body: 'new' });
  github.addRelease('v1', { id: 1 });
  github.addRelease('v2');

  await upgradeTemplates(readBundledTemplates());

  expect(await checkAfter(0, pullWatch)).toMatchObject({
    version: 3,
    last_item: { body: 'reviewer (member) commented: new' },
  });
  expect(await checkAfter(0, ciWatch)).toMatchObject({ version: 3, last_item: { data: { verdict: 'no_checks' } } });
  expect(await checkAfter(0, releaseWatch)).toMatchObject({ version: 3, last_item: { data: { tags: ['v2'] } } });
});
