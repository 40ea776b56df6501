import { expect, it } from 'vitest';
import { createTestRepo, createTempDirectory } from '../../test/support/files.ts';
import { listRemotes } from './remotes.ts';

it.each([
  ['https://github.com/acme/widget', 'github.com'],
  ['https://me:pw@GitHub.com/acme/widget.git/', 'github.com'],
  ['ssh://git@ghe.corp:2222/acme/widget.git', 'ghe.corp'],
  ['[git@ghe.corp:2222]:acme/widget.git', 'ghe.corp'],
  ['ssh://me@example.org@ghe.corp/acme/widget.git', 'ghe.corp'],
  ['github-work:acme/widget.git', 'github-work'],
  ['gh:acme/widget', 'github.com'],
  ['git@github.com:acme/widget.git', 'github.com'],
])('parses the remote %s despite a second URL and insteadOf rules', async (url, host) => {
  const { git } = createTestRepo(createTempDirectory());
  git('config', 'url.https://github.com/.insteadOf', 'gh:');
  git('config', 'url.git@work:.insteadOf', 'git@github.com:');
  git('remote', 'add', 'origin', url);
  git('remote', 'set-url', '--add', 'origin', 'https://github.com/acme/mirror');
  expect((await listRemotes(async (...args) => git(...args))).get('origin')).toEqual({ host, repo: 'acme/widget' });
});
