import { expect, it } from 'vitest';
import { createGithubFixture } from '../../test/support/web-fixtures.ts';

it('reports a release only after it is published', async () => {
  const { createGithubWatch, github, checkAfter } = await createGithubFixture();
  github.addRelease('v1');
  const watches = [await createGithubWatch('release', {}), await createGithubWatch('release', { tag: 'v2' })];
  const draft = github.addRelease('v2', { draft: true });
  for (const watch of watches) expect((await checkAfter(0, watch)).last_item).toBeNull();
  draft.draft = false;
  for (const watch of watches) expect((await checkAfter(0, watch)).last_item.data.tags).toEqual(['v2']);
});

it('detects a release when a page of 30 exceeds the response size limit', async () => {
  const { createGithubWatch, github, checkAfter } = await createGithubFixture();
  const body = 'x'.repeat(250_000);
  for (let index = 0; index < 30; index++) github.addRelease(`v${index}`, { body });
  const watches = [await createGithubWatch('release', {}), await createGithubWatch('release', { tag: 'v30' })];
  github.addRelease('v30', { body });
  for (const watch of watches) expect((await checkAfter(0, watch)).last_item.data.tags).toEqual(['v30']);
});

it('reports a pre-release when it is promoted, and when it is published only with prereleases=yes', async () => {
  const { createGithubWatch, github, checkAfter } = await createGithubFixture();
  const stableWatch = await createGithubWatch('release', {});
  const prereleaseWatch = await createGithubWatch('release', { prereleases: 'yes' });
  const release = github.addRelease('v2', { prerelease: true });
  expect((await checkAfter(0, prereleaseWatch)).last_item.title).toContain('1 new pre-release');
  expect((await checkAfter(0, stableWatch)).last_item).toBeNull();
  release.prerelease = false;
  github.addRelease('nightly', { prerelease: true });
  expect((await checkAfter(0, stableWatch)).last_item.data.tags).toEqual(['v2']);
});
