import { appendFileSync, existsSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeTestFile, createTestRepo } from '../../test/support/files.ts';
import { buildCallScript } from '../../test/support/templates.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';

describe('git', () => {
  const buildRepoManifest = (root) => ({
    params: { repo: { type: 'repo', under: [root] } },
    git: { read: ['$params.repo'] },
  });

  it('reads refs, history, tags, files and diffs', async () => {
    const { runScript, root } = await createTestDaemon();
    const { git, commit, first, path } = createTestRepo(join(root, 'repo'));
    git('tag', '-a', 'v1', '-m', 'annotated');
    writeTestFile(join(path, 'a b.txt'), 'hello\n');
    git('add', '.');
    const second = commit('süß  subject');
    const script = buildCallScript(
      `git.revParse(params.repo, 'v1')`,
      `git.log(params.repo, { ref: 'v1..main' })`,
      `git.log(params.repo, { path: 'nothing' })`,
      `git.describeTags(params.repo)`,
      `git.show(params.repo, 'HEAD', 'a b.txt')`,
      `git.diff(params.repo, 'v1', 'HEAD')`,
      `git.revParse(params.repo, 'absent')`,
      `git.show(params.repo, 'v1', 'a b.txt')`,
      `git.log(params.repo, { ref: '--output=x' })`,
      `git.revParse('${root}', 'HEAD')`,
    );
    expect((await runScript(script, buildRepoManifest(root), { repo: path })).result).toEqual([
      first,
      [{ sha: second, subject: 'süß  subject', author_ms: Number(git('log', '-1', '--format=%at')) * 1000 }],
      [],
      { nearest: 'v1', tags: ['v1'] },
      'hello\n',
      expect.stringContaining('\n+hello\n'),
      'not_found',
      'not_found',
      'invalid_arguments',
      'denied',
    ]);
  });

  it("runs no program that the repository's config names", async () => {
    const { runScript, root } = await createTestDaemon();
    const { git, commit, path } = createTestRepo(join(root, 'repo'));
    writeTestFile(join(path, 'file'), 'text');
    writeTestFile(join(path, '.git/info/attributes'), '* diff=trap');
    git('add', '.');
    commit('second');
    git('tag', 'v1');
    const markerCommand = `touch ${join(root, 'ran')}; true`;
    for (const key of [
      'core.fsmonitor',
      'core.pager',
      'pager.tag',
      'diff.external',
      'diff.trap.textconv',
      'diff.trap.command',
    ])
      git('config', key, markerCommand);
    const script = buildCallScript(
      `git.diff(params.repo, 'HEAD~', 'HEAD')`,
      `git.show(params.repo, 'HEAD', 'file')`,
      'git.describeTags(params.repo)',
      'git.log(params.repo)',
    );
    expect((await runScript(script, buildRepoManifest(root), { repo: path })).result).toMatchObject([
      expect.stringContaining('+text'),
      'text',
      { nearest: 'v1' },
      [{ subject: 'second' }, {}],
    ]);
    expect(existsSync(join(root, 'ran'))).toBe(false);
  });

  it.each([
    [
      'a .git file',
      (repo, outside) => (
        rmSync(`${repo}/.git`, { recursive: true }),
        writeTestFile(`${repo}/.git`, `gitdir: ${outside}/.git`)
      ),
    ],
    [
      'a linked .git',
      (repo, outside) => (renameSync(`${repo}/.git`, `${repo}/old`), symlinkSync(`${outside}/.git`, `${repo}/.git`)),
    ],
    ['commondir', (repo, outside) => writeTestFile(`${repo}/.git/commondir`, `${outside}/.git`)],
    ['alternates', (repo, outside) => writeTestFile(`${repo}/.git/objects/info/alternates`, `${outside}/.git/objects`)],
    [
      'alternates of alternates',
      (repo, outside) => (
        writeTestFile(`${repo}/relay/info/alternates`, `${outside}/.git/objects`),
        writeTestFile(`${repo}/.git/objects/info/alternates`, `${repo}/relay`)
      ),
    ],
    [
      'extensions.refStorage in its config',
      (repo, outside) => appendFileSync(`${repo}/.git/config`, `[extensions]\nrefStorage = files://${outside}/.git`),
    ],
    [
      'quoted alternates',
      (repo, outside) => writeTestFile(`${repo}/.git/objects/info/alternates`, `"${outside}/.git/objects"`),
    ],
  ])('denies a repository that points outside the bounds through %s', async (_description, redirect) => {
    const { runScript, root, baseDirectory, operator } = await createTestDaemon();
    const { path } = createTestRepo(join(root, 'repo'));
    const outside = createTestRepo(join(baseDirectory, 'outside'));
    const { flow_id } = await runScript(
      buildCallScript(`git.log(params.repo, { ref: '${outside.commit('secret')}' })`),
      buildRepoManifest(root),
      { repo: path },
    );
    redirect(path, outside.path);
    expect((await operator('flow.check', { flow_id })).result).toEqual(['denied']);
  });

  it('lets a malformed repository be watched, and fails its reads without quoting its files', async () => {
    const { runScript, root } = await createTestDaemon();
    const { path } = createTestRepo(join(root, 'repo'));
    appendFileSync(join(path, '.git/packed-refs'), 'private words\n');
    const { error } = await runScript(`await git.describeTags(params.repo);`, buildRepoManifest(root), { repo: path });
    expect(error.code).toBe('git_failed');
    expect(error.message).not.toContain('private');
  });
});
