import { execFileSync, spawn } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createDirectory, writeTestFile } from '../../test/support/files.ts';
import { buildCallScript } from '../../test/support/templates.ts';
import { createTestDaemon } from '../../test/support/test-daemon.ts';

const buildPathManifest = (root, grant = 'read') => ({
  params: { path: { type: 'path', under: [root] } },
  fs: { [grant]: ['$params.path'] },
});
const READ_CALLS = [
  'fs.stat(P)',
  'fs.read(P)',
  'fs.hash(P)',
  `fs.search(P, [{ text: 'secret' }])`,
  'fs.list(P)',
  'fs.glob(P)',
  'fs.seekEnd(P)',
];
const buildReadCalls = (path) => READ_CALLS.map((call) => call.replace('P', path));
const ALL_DENIED = READ_CALLS.map(() => 'denied');

describe('fs', () => {
  it('returns the result or the error code of stat, read, list and hash', async () => {
    const { runScript, root } = await createTestDaemon();
    writeTestFile(join(root, 'é.txt'), '\ufeffhi');
    writeTestFile(join(root, 'B.bin'), Buffer.of(0xff));
    symlinkSync('/etc/passwd', join(root, 'link'));
    execFileSync('mkfifo', [join(root, 'pipe')]);
    const buildPathExpression = (name) => `params.path + '/${name}'`;
    const script = buildCallScript(
      `fs.stat(${buildPathExpression('é.txt')})`,
      `fs.stat(${buildPathExpression('link')})`,
      `fs.stat(${buildPathExpression('no/pe')})`,
      `fs.read(${buildPathExpression('é.txt')})`,
      `fs.read(${buildPathExpression('é.txt')}, { maxBytes: 4 })`,
      `fs.read(${buildPathExpression('B.bin')})`,
      `fs.read(${buildPathExpression('nope')})`,
      `fs.read(${buildPathExpression('pipe')})`,
      `fs.read('relative')`,
      `fs.read(7)`,
      'fs.list(params.path)',
      `fs.hash(${buildPathExpression('B.bin')})`,
    );
    expect((await runScript(script, buildPathManifest(root), { path: root })).result).toEqual([
      { exists: true, kind: 'file', size: 5, mtime_ms: Math.floor(statSync(join(root, 'é.txt')).mtimeMs) },
      expect.objectContaining({ kind: 'symlink' }),
      { exists: false },
      { text: 'hi' },
      'too_large',
      'not_utf8',
      'not_found',
      'io_error',
      'invalid_arguments',
      'invalid_arguments',
      [
        { name: 'B.bin', kind: 'file' },
        { name: 'link', kind: 'symlink' },
        { name: 'pipe', kind: 'other' },
        { name: 'é.txt', kind: 'file' },
      ],
      'a8100ae6aa1940d0b663bb31cd466142ebbdbd5187131b92d93818987832eb89',
    ]);
  });

  // @contract Instances
  it("denies every path under the template's roots except the granted one", async () => {
    const { runScript, root, baseDirectory } = await createTestDaemon();
    const grantedDirectory = createDirectory(root, 'mine');
    symlinkSync(writeTestFile(join(root, 'mine2', 'secret'), 'secret'), join(grantedDirectory, 'link'));
    symlinkSync(baseDirectory, join(grantedDirectory, 'up'));
    for (const path of [
      root,
      `${grantedDirectory}2/secret`,
      `${grantedDirectory}/../mine2/secret`,
      `${grantedDirectory}/up/project/mine2/secret`,
      `${grantedDirectory}/no/../up/home`,
      `${root}/absent`,
    ]) {
      expect(
        (
          await runScript(buildCallScript(...buildReadCalls(`'${path}'`)), buildPathManifest(root), {
            path: grantedDirectory,
          })
        ).result,
        path,
      ).toEqual(ALL_DENIED);
    }
    expect(
      (
        await runScript(
          buildCallScript(`fs.read('${grantedDirectory}/link')`, `fs.write('${grantedDirectory}/new', '')`),
          buildPathManifest(root),
          {
            path: grantedDirectory,
          },
        )
      ).result,
    ).toEqual(['denied', 'denied']);
  });

  it("denies Heed's home and the daemon's environment, regardless of the grant", async () => {
    const { runScript, home } = await createTestDaemon();
    const script = buildCallScript(
      ...buildReadCalls(`'${home}/heed.db'`),
      `fs.hash('/proc/self/environ')`,
      `fs.write('${home}/x', '')`,
    );
    expect((await runScript(script, { fs: { read: ['/'], write: ['/'] } })).result).toEqual([
      ...ALL_DENIED,
      'denied',
      'denied',
    ]);
  });

  // @contract Parameters only narrow
  describe('after a symlink is swapped in', () => {
    it.each([
      ['for the file', 'a/file', true, 'outside/file'],
      ['for a parent', 'a', true, 'outside'],
      ["for the template's root", '', true, 'outside-root'],
      ['that points to another path inside the bounds', 'a/file', true, 'project/sibling'],
      ['for a file that did not exist', 'a/file', false, 'outside/file'],
      ['for the parent of a file that still does not exist', 'a', false, 'empty'],
    ])('%s, everything is denied', async (_description, swapped, existed, target) => {
      const { runScript, root, baseDirectory, operator } = await createTestDaemon();
      for (const secret of ['outside/file', 'outside-root/a/file', 'project/sibling'])
        writeTestFile(join(baseDirectory, secret), 'secret');
      createDirectory(baseDirectory, 'empty');
      const path = join(createDirectory(root, 'a'), 'file');
      if (existed) writeTestFile(path, 'public');
      const { flow_id, result } = await runScript(
        buildCallScript(...buildReadCalls('params.path')),
        buildPathManifest(root),
        { path },
      );
      expect(result[0].exists).toBe(existed);
      rmSync(join(root, swapped), { recursive: true, force: true });
      symlinkSync(join(baseDirectory, target), join(root, swapped));
      expect((await operator('flow.check', { flow_id })).result).toEqual(ALL_DENIED);
    });

    it.runIf(process.platform === 'linux')(
      'between the grant check and the open call, no outside data is returned',
      async () => {
        const { runScript, root, baseDirectory, operator } = await createTestDaemon();
        writeTestFile(join(baseDirectory, 'outside/file'), 'secret!');
        const path = writeTestFile(join(root, 'a/file'), 'public');
        symlinkSync(join(baseDirectory, 'outside'), join(root, 'link'));
        const script = `const seen = new Set();
        for (let n = 0; n < 300; n++) for (const call of [fs.read, fs.stat]) seen.add(await call(params.path).then((reply) => reply.text ?? reply.size, (error) => error.data.code));
        return [...seen];`;
        const { flow_id } = await runScript(script, buildPathManifest(root), { path });
        const swap = `const { renameSync: mv } = require('fs'); for (;;) { mv('a', 'real'); mv('link', 'a'); mv('a', 'link'); mv('real', 'a'); }`;
        const swapper = spawn(process.execPath, ['-e', swap], { cwd: root });
        onTestFinished(() => void swapper.kill());
        const seen = new Set();
        for (let denials = 0; denials < 20; denials += seen.has('denied')) {
          for (const value of (await operator('flow.check', { flow_id })).result) seen.add(value);
        }
        expect(seen.has('secret!')).toBe(false);
        expect(seen.has(7)).toBe(false);
      },
    );
  });

  it('writes atomically inside a write grant, which does not allow reads', async () => {
    const { runScript, root, baseDirectory } = await createTestDaemon();
    const outputDirectory = createDirectory(root, 'out');
    chmodSync(writeTestFile(join(outputDirectory, 'existing'), 'old'), 0o600);
    symlinkSync(writeTestFile(join(baseDirectory, 'victim'), 'safe'), join(outputDirectory, 'link'));
    const script = buildCallScript(
      `fs.write('${outputDirectory}/existing', 'né')`,
      `fs.read('${outputDirectory}/existing')`,
      `fs.write('${outputDirectory}/link', 'x')`,
      `fs.write('${outputDirectory}/no/file', 'x')`,
      `fs.write('${root}/beside', 'x')`,
    );
    expect((await runScript(script, buildPathManifest(root, 'write'), { path: outputDirectory })).result).toEqual([
      { bytes: 3 },
      'denied',
      'denied',
      'not_found',
      'denied',
    ]);
    expect(readFileSync(join(outputDirectory, 'existing'), 'utf8')).toBe('né');
    expect(statSync(join(outputDirectory, 'existing')).mode & 0o777).toBe(0o600);
    expect(readFileSync(join(baseDirectory, 'victim'), 'utf8')).toBe('safe');
  });
});
