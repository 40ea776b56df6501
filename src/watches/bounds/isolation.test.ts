import { appendFileSync, cpSync, existsSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { buildDraft } from '../../../test/support/bundles.ts';
import { createDirectory, writeTestFile, createTestRepo } from '../../../test/support/files.ts';
import { getRefusalCode, getRefusal } from '../../../test/support/test-daemon.ts';
import { buildTemplateSource } from '../../../test/support/templates.ts';
import { addProject, createTwoProjects } from '../../../test/support/two-projects.ts';

const OUT_OF_BOUNDS = 'param_out_of_bounds';

/** Runs `expression` in a custom template that is granted all of `root`, and returns its value or error code. */
async function evaluateWithRoot(heed, root, expression) {
  const script = `try { return await ${expression}; } catch (error) { return error.data.code; }`;
  return (await heed.runScript(script, { fs: { read: [root], write: [root] }, git: { read: [root] } })).result;
}

describe('another project', () => {
  it.each(['secretFile', 'logFile'])('has its %s rejected, with the command that allows it', async (fileKind) => {
    const { first, second, watchFile } = await createTwoProjects();
    const refusal = await getRefusal(watchFile(first, second[fileKind]));
    expect(refusal.code).toBe(OUT_OF_BOUNDS);
    expect(refusal.message).toContain(`heed allow ${second.path}`);
  });

  it.each(['secretFile', 'logFile'])('can watch its own %s', async (fileKind) => {
    const { second, watchFile } = await createTwoProjects();
    expect((await watchFile(second, second[fileKind])).last_run.state).toBe('succeeded');
  });

  it('has its repository rejected', async () => {
    const { first, second, setWatch } = await createTwoProjects();
    expect(await getRefusalCode(setWatch(first, 'git', { repo: second.path }))).toBe(OUT_OF_BOUNDS);
  });

  it('is rejected below an allowed parent directory, together with its worktrees and logs', async () => {
    const { heed, first, second, watchFile, allow } = await createTwoProjects();
    second.git('worktree', 'add', '../second-topic');
    await allow(first, heed.baseDirectory);
    for (const path of [second.secretFile, second.logFile, join(heed.baseDirectory, 'second-topic/.env')])
      expect(await getRefusalCode(watchFile(first, path)), path).toBe(OUT_OF_BOUNDS);
    expect((await watchFile(first, join(heed.baseDirectory, 'other.log'))).state).toBe('enabled');
  });

  it('is rejected when it is nested in the project', async () => {
    const { heed, first, watchFile } = await createTwoProjects();
    const nested = await addProject(heed, join(first.path, 'vendor/nested'));
    expect(await getRefusalCode(watchFile(first, nested.secretFile))).toBe(OUT_OF_BOUNDS);
    expect(await getRefusalCode(watchFile(nested, first.secretFile))).toBe(OUT_OF_BOUNDS);
  });

  it('is rejected through a link that appears after the watch was set', async () => {
    const { heed, first, second, setWatch, allow } = await createTwoProjects();
    await allow(first, heed.baseDirectory);
    const path = join(heed.baseDirectory, 'later.log');
    const watch = await setWatch(first, 'file', { path, until: 'contains', text: 'SECRET' });
    symlinkSync(second.secretFile, path);
    expect((await heed.runCheck(watch)).error.code).toBe('denied');
  });

  it('is rejected as the repository that a .git file names', async () => {
    const { first, second, setWatch } = await createTwoProjects();
    const repo = createDirectory(first.path, 'decoy');
    writeTestFile(join(repo, '.git'), `gitdir: ${second.path}/.git`);
    expect((await setWatch(first, 'git', { repo })).last_run.error_kind).toBe('denied');
  });

  it.each([
    ['fs.read', (project) => `fs.read(${JSON.stringify(project.secretFile)})`],
    ['fs.stat', (project) => `fs.stat(${JSON.stringify(project.secretFile)})`],
    ['fs.stat of a missing file', (project) => `fs.stat(${JSON.stringify(join(project.path, 'missing'))})`],
    ['fs.list', (project) => `fs.list(${JSON.stringify(project.path)})`],
    ['fs.hash of a log', (project) => `fs.hash(${JSON.stringify(project.logFile)})`],
    ['fs.write', (project) => `fs.write(${JSON.stringify(project.secretFile)}, '')`],
  ])('denies %s to a custom template that was granted its parent directory', async (_call, buildCall) => {
    const { heed, first, second } = await createTwoProjects();
    expect(await evaluateWithRoot(heed, heed.baseDirectory, buildCall(second))).toBe('denied');
    expect(await evaluateWithRoot(heed, heed.baseDirectory, buildCall(first))).not.toBe('denied');
  });

  it('has its logs omitted from a listing of the log directory', async () => {
    const { heed, first } = await createTwoProjects();
    const logsRoot = `${heed.home}-logs`;
    const entries = await evaluateWithRoot(heed, logsRoot, `fs.list(${JSON.stringify(logsRoot)})`);
    expect(entries.map(({ name }) => join(logsRoot, name))).toEqual([join(first.logFile, '..')]);
  });

  it('is denied to a custom template that has no other root', async () => {
    const { heed, second } = await createTwoProjects();
    await heed.installTemplate({ fs: { read: [second.path] } }, '');
    expect((await getRefusal(heed.instantiateWatch())).message).toContain(`heed allow ${second.path}`);
    expect((await heed.instantiateWatch({}, {}, second.agent)).new).toBe(true);
  });

  it("is denied to an agent's job", async () => {
    const { first, second } = await createTwoProjects();
    const job = buildTemplateSource({
      id: 'job',
      sinks: undefined,
      params: undefined,
      template: undefined,
      fs: { read: [second.path] },
    });
    expect((await getRefusal(first.agent('flow.install', job))).message).toContain(`heed allow ${second.path}`);
  });
});

describe('a project that a person allowed by name', () => {
  it('is readable with its worktrees and logs, in that direction only', async () => {
    const { heed, first, second, watchFile, allow } = await createTwoProjects();
    second.git('worktree', 'add', '../second-topic');
    expect((await allow(first, second.path)).text).toContain('this is another project');
    for (const path of [second.secretFile, second.logFile, join(heed.baseDirectory, 'second-topic/build.log')])
      expect((await watchFile(first, path)).last_run.state, path).toBe('succeeded');
    expect(await getRefusalCode(watchFile(second, first.secretFile))).toBe(OUT_OF_BOUNDS);
  });

  it('is readable only in the subdirectory that was named', async () => {
    const { first, second, watchFile, allow } = await createTwoProjects();
    await allow(first, createDirectory(second.path, 'dist'));
    expect((await watchFile(first, join(second.path, 'dist/app.js'))).state).toBe('enabled');
    expect(await getRefusalCode(watchFile(first, second.secretFile))).toBe(OUT_OF_BOUNDS);
  });

  it('does not pass the permission to an unrelated directory at its path', async () => {
    const { heed, first, second, watchFile, allow } = await createTwoProjects();
    await allow(first, second.path);
    const watch = await watchFile(first, second.secretFile);
    renameSync(second.path, join(heed.baseDirectory, 'deleted'));
    writeTestFile(second.secretFile, 'unrelated');
    expect(await getRefusalCode(watchFile(first, join(second.path, 'other')))).toBe(OUT_OF_BOUNDS);
    expect((await heed.runCheck(watch)).error.code).toBe('denied');
  });

  it('is not granted to every project by a request that names no vault', async () => {
    const { heed, first, second, watchFile } = await createTwoProjects();
    const reply = await heed.operator('bounds.allow', { roots: [second.path] });
    expect(reply).toMatchObject({ status: 'unchanged', text: expect.stringContaining(second.path) });
    expect(await getRefusalCode(watchFile(first, second.secretFile))).toBe(OUT_OF_BOUNDS);
  });
});

describe('a worktree', () => {
  it('is allowed when it is added after the project was initialized', async () => {
    const { heed, first, setWatch, watchFile } = await createTwoProjects();
    const repo = join(heed.baseDirectory, 'sibling');
    first.git('worktree', 'add', repo);
    const { flow_id } = await watchFile(first, join(repo, 'build.log'));
    appendFileSync(join(repo, 'build.log'), 'DONE\n');
    expect((await heed.takeNextItem({ flow_id })).outcome).toBe('met');
    expect((await setWatch(first, 'git', { repo })).last_run.state).toBe('succeeded');
  });

  it('is not allowed if only its .git file names the repository', async () => {
    const { heed, first, watchFile } = await createTwoProjects();
    first.git('worktree', 'add', '../sibling');
    cpSync(join(heed.baseDirectory, 'sibling'), join(heed.baseDirectory, 'copy'), { recursive: true });
    expect(await getRefusalCode(watchFile(first, join(heed.baseDirectory, 'copy/.env')))).toBe(OUT_OF_BOUNDS);
  });

  it('is not allowed if only the repository names it', async () => {
    const { heed, first, watchFile } = await createTwoProjects();
    const unrelated = createTestRepo(join(heed.baseDirectory, 'unrelated'));
    writeTestFile(join(first.path, '.git/worktrees/forged/gitdir'), join(unrelated.path, '.git'));
    expect(await getRefusalCode(watchFile(first, join(unrelated.path, '.env')))).toBe(OUT_OF_BOUNDS);
  });

  it('stays isolated from other projects after it was moved without git', async () => {
    const { heed, first, second, watchFile, allow } = await createTwoProjects();
    second.git('worktree', 'add', '../second-topic');
    renameSync(join(heed.baseDirectory, 'second-topic'), join(heed.baseDirectory, 'renamed'));
    await allow(first, heed.baseDirectory);
    expect(await getRefusalCode(watchFile(first, join(heed.baseDirectory, 'renamed/.env')))).toBe(OUT_OF_BOUNDS);
  });

  it('satisfies an until: missing watch when it is removed', async () => {
    const { heed, first, setWatch } = await createTwoProjects();
    const path = join(heed.baseDirectory, 'sibling');
    first.git('worktree', 'add', path);
    const watch = await setWatch(first, 'file', { path, until: 'missing' });
    first.git('worktree', 'remove', path);
    expect((await heed.takeNextItem({ flow_id: watch.flow_id })).outcome).toBe('met');
  });

  it('is no longer readable once an unrelated directory replaces it', async () => {
    const { heed, first, watchFile } = await createTwoProjects();
    const path = join(heed.baseDirectory, 'sibling');
    first.git('worktree', 'add', path);
    const watch = await watchFile(first, join(path, 'build.log'));
    rmSync(path, { recursive: true });
    writeTestFile(join(path, 'build.log'), 'DONE\n');
    expect((await heed.runCheck(watch)).error.code).toBe('denied');
  });
});

it('lets a submodule that is its own project read its git directory', async () => {
  const { heed, first, second, setWatch } = await createTwoProjects();
  first.git('-c', 'protocol.file.allow=always', 'submodule', 'add', second.path, 'module');
  const path = join(first.path, 'module');
  const submodule = await addProject(heed, path, { path });
  expect((await setWatch(submodule, 'git', { repo: path })).last_run.state).toBe('succeeded');
  expect(await getRefusalCode(setWatch(submodule, 'git', { repo: first.path }))).toBe(OUT_OF_BOUNDS);
});

it('lets a custom template keep a root outside the allowed directories', async () => {
  const { heed } = await createTwoProjects();
  const file = writeTestFile(join(heed.baseDirectory, 'data/report.txt'), 'report');
  const result = await evaluateWithRoot(heed, join(heed.baseDirectory, 'data'), `fs.read(${JSON.stringify(file)})`);
  expect(result).toEqual({ text: 'report' });
});

it('ends a live watch when its directory becomes another project', async () => {
  const { heed, first, watchFile, allow } = await createTwoProjects();
  await allow(first, heed.baseDirectory);
  const path = join(heed.baseDirectory, 'third');
  const { flow_id } = await watchFile(first, join(path, 'build.log'));
  await addProject(heed, path);
  expect(await heed.takeNextItem({ flow_id })).toMatchObject({
    kind: 'ended',
    action: 'wake',
    data: { reason: 'out_of_bounds', command: `heed allow ${path}` },
  });
});

it('allows more than 64 projects and a directory without registering a new template version', async () => {
  const { heed, first, allow } = await createTwoProjects();
  for (let index = 0; index < 65; index++)
    await heed.operator('project.init', {
      project: createDirectory(heed.baseDirectory, `project ${index}`),
      starters: false,
    });
  await allow(first, createDirectory(heed.baseDirectory, 'builds'));
  const { packages } = await heed.operator('package.list');
  expect(new Set(packages.map(({ version }) => version))).toEqual(new Set([1]));
  expect((await heed.operator('project.list')).projects).toHaveLength(67);
});

describe('a project whose move is not recorded yet', () => {
  it('stays isolated below an allowed parent directory', async () => {
    const { heed, first, second, watchFile, allow } = await createTwoProjects();
    await allow(first, heed.baseDirectory);
    renameSync(second.path, join(heed.baseDirectory, 'moved'));
    expect(await getRefusalCode(watchFile(first, join(heed.baseDirectory, 'moved/.env')))).toBe(OUT_OF_BOUNDS);
  });

  it('does not satisfy an until: missing watch on its file', async () => {
    const { heed, second, setWatch } = await createTwoProjects();
    const watch = await setWatch(second, 'file', { path: second.secretFile, until: 'missing' });
    const destination = join(heed.baseDirectory, 'moved');
    renameSync(second.path, destination);
    expect((await heed.runCheck(watch)).error.message).toContain('heed projects move');
    await heed.operator('project.move', { from: second.path, to: destination });
    expect((await heed.runCheck(watch)).state).toBe('succeeded');
    expect(await heed.listUnreadItems({}, second.agent)).not.toContainEqual(
      expect.objectContaining({ outcome: 'met' }),
    );
  });

  it('keeps the watches in its worktrees when the bounds change', async () => {
    const { heed, first, second, watchFile, allow } = await createTwoProjects();
    second.git('worktree', 'add', '../second-topic');
    const { flow_id } = await watchFile(second, join(heed.baseDirectory, 'second-topic/build.log'));
    await allow(first, createDirectory(heed.baseDirectory, 'builds'));
    await heed.restartDaemon(async () => renameSync(second.path, join(heed.baseDirectory, 'moved')));
    expect((await heed.waitForCheck(flow_id)).state).toBe('enabled');
  });
});

it("writes no procedure's mirror into a nested project", async () => {
  const { heed, first } = await createTwoProjects();
  const nested = await addProject(heed, join(first.path, 'nested'));
  await heed.saveProcedure(buildDraft({ vault_mirror_path: 'nested/mirror.md' }));
  expect((await first.agent('procedure.mirrors')).mirrors).toMatchObject([
    { problem: expect.stringContaining('another project') },
  ]);
  expect(existsSync(join(nested.path, 'mirror.md'))).toBe(false);
});

describe('bounds.remove', () => {
  it('ends the watches in a directory and rejects new ones, for that project alone', async () => {
    const { heed, first, second, watchFile } = await createTwoProjects();
    const directory = createDirectory(heed.baseDirectory, 'builds');
    await heed.operator('bounds.allow', { roots: [directory] });
    const { flow_id } = await watchFile(first, join(directory, 'build.log'));
    const reply = await heed.operator('bounds.remove', { roots: [directory], vault_id: first.vault_id });
    expect(reply).toEqual({ ended_watches: 1, warnings: [] });
    expect((await heed.takeNextItem({ flow_id })).data.command).toBe(`heed allow ${directory}`);
    expect(await getRefusalCode(watchFile(first, join(directory, 'build.log')))).toBe(OUT_OF_BOUNDS);
    expect((await watchFile(second, join(directory, 'build.log'))).state).toBe('enabled');
  });

  it('warns if a parent directory still allows the directory', async () => {
    const { heed, first, allow } = await createTwoProjects();
    const child = createDirectory(heed.baseDirectory, 'builds/nightly');
    await allow(first, child);
    await allow(first, join(child, '..'));
    const { warnings } = await heed.operator('bounds.remove', { roots: [child], vault_id: first.vault_id });
    expect(warnings).toEqual([expect.stringContaining(`heed allow --remove ${join(child, '..')}`)]);
  });

  it("rejects a project's own checkout, and names the command that removes the project", async () => {
    const { heed, first } = await createTwoProjects();
    const refusal = await getRefusal(heed.operator('bounds.remove', { roots: [first.path] }));
    expect(refusal.message).toContain(`heed projects remove ${first.path}`);
  });

  it.each([[['one.example.org']], [['one.example.org', 'two.example.org']]])(
    'ends the watches on a host and rejects it on every approved version, with %j allowed',
    async (hosts) => {
      const { heed } = await createTwoProjects();
      await heed.operator('bounds.allow', { hosts });
      const params = { url: 'https://one.example.org/status' };
      const { flow_id } = await heed.createBundledWatch('url', params);
      expect((await heed.operator('bounds.remove', { hosts: ['one.example.org'] })).ended_watches).toBe(1);
      expect((await heed.takeNextItem({ flow_id })).data.command).toBe('heed allow one.example.org');
      expect((await getRefusal(heed.createBundledWatch('url', params))).message).toContain(
        'heed allow one.example.org',
      );
      await heed.restartDaemon();
      expect((await heed.operator('tray.list')).items).toEqual([]);
    },
  );
});
