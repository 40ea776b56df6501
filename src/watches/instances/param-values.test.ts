import { symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { createDirectory, writeTestFile, createTestRepo } from '../../../test/support/files.ts';
import { getRefusalCode, getRefusal, createTestDaemon } from '../../../test/support/test-daemon.ts';

/** Asserts that `declaration` accepts `validCases`, each `[input, canonical]`, and rejects `invalidValues`. */
async function expectBounds({ installTemplate, instantiateWatch }, declaration, validCases, invalidValues) {
  await installTemplate({ params: { p: declaration } });
  for (const [input, canonical = input] of validCases)
    expect((await instantiateWatch({ p: input })).params).toEqual({ p: canonical });
  for (const input of [...invalidValues, null, true, ['x'], {}]) {
    const { code, detail } = await getRefusal(instantiateWatch({ p: input }));
    expect({ input, code, detail }).toEqual({
      input,
      code: 'param_out_of_bounds',
      detail: { param: 'p', bound: declaration },
    });
  }
}

describe('param_out_of_bounds', () => {
  it('bounds a list', async () =>
    expectBounds(
      await createTestDaemon(),
      { type: 'string', max_bytes: 5, list: true },
      [[''], ['a\nb'], ['ab\ncd']],
      ['abc\ncd', 'a\n', 'a\n\nb', 'a\r\nb'],
    ));

  // @contract Parameters in the manifest
  it('bounds an integer', async () =>
    expectBounds(
      await createTestDaemon(),
      { type: 'integer', min: -2, max: 2 ** 53 - 1 },
      [[-2], [2 ** 53 - 1]],
      [-3, 2 ** 53, 1.5, '1'],
    ));

  // @contract Parameters in the manifest
  it('bounds a string by bytes, and rejects control characters', async () =>
    expectBounds(
      await createTestDaemon(),
      { type: 'string', max_bytes: 4 },
      [[''], ['éé'], ['"\\']],
      ['ééa', 'a\n', '\u007f', '\u0085', '\ud800', 4],
    ));

  // @contract Parameters in the manifest
  it('bounds an enum', async () =>
    expectBounds(await createTestDaemon(), { type: 'enum', values: ['a', 'b'] }, [['b']], ['B', '']));

  // @contract Parameters in the manifest
  it('bounds a duration, and preserves its unit', async () =>
    expectBounds(
      await createTestDaemon(),
      { type: 'duration', min: '1m', max: '1h' },
      [['60s'], ['60m']],
      ['59s', '61m', '5', 300],
    ));

  // @contract Parameters in the manifest
  it('bounds a URL by its host', async () =>
    expectBounds(
      await createTestDaemon(),
      { type: 'url', hosts: ['example.com'] },
      [['https://example.com'], ['https://EXAMPLE.com:443/a?b#c']],
      [
        'http://example.com',
        'https://a.example.com',
        'https://example.com.evil.test',
        'https://example.com@evil.test',
        'https://user@example.com',
        'https://example.com:8443',
        'https://example.com\\@evil.test',
        'https://exam\nple.com',
      ],
    ));

  // @contract Parameters in the manifest
  it('bounds a timestamp, and normalises it', async () =>
    expectBounds(
      await createTestDaemon(),
      { type: 'timestamp', max_ahead: '1d' },
      [
        ['2027-03-02T00:00:00.000+00:00', '2027-03-02T00:00:00Z'],
        ['2027-03-01T09:00:00.25Z', '2027-03-01T09:00:00.250Z'],
      ],
      [
        '2027-02-28T23:59:59.999Z',
        '2027-03-02T00:00:00.001Z',
        '2027-03-01T09:00:00+01:00',
        '2027-03-01T09:00:00.0001Z',
      ],
    ));

  // @contract Parameters only narrow
  it('resolves symbolic links in a path and in its root, and compares whole segments', async () => {
    const heed = await createTestDaemon();
    const [real, prefixSibling, link] = [
      createDirectory(heed.root, 'real'),
      createDirectory(heed.root, 'real2'),
      join(heed.root, 'link'),
    ];
    symlinkSync(real, link);
    symlinkSync(prefixSibling, join(real, 'out'));
    symlinkSync(join(prefixSibling, 'later'), join(real, 'dangling'));
    symlinkSync('loop', join(real, 'loop'));
    await expectBounds(
      heed,
      { type: 'path', under: [link] },
      [[real], [`${link}/a/../b//c/`, `${real}/b/c`], [`${real}/not/there/yet`]],
      [
        prefixSibling,
        `${prefixSibling}/x`,
        `${real}/../real2`,
        `${real}/out/x`,
        `${real}/out/../x`,
        `${real}/dangling`,
        `${real}/gone/../out/x`,
        `${real}/loop`,
        'relative',
        `${real}/a\0b`,
      ],
    );
  });

  it('expands ~', async () => {
    const { installTemplate, instantiateWatch } = await createTestDaemon();
    await installTemplate({ params: { p: { type: 'path', under: ['~'] } } });
    expect((await instantiateWatch({ p: '~/no-such-file' })).params.p).toBe(join(homedir(), 'no-such-file'));
  });

  it("rejects Heed's home even under a root that contains it", async () => {
    const heed = await createTestDaemon();
    await expectBounds(
      heed,
      { type: 'path', under: [heed.baseDirectory] },
      [[heed.baseDirectory]],
      [heed.home, join(heed.home, 'heed.db')],
    );
  });

  // @contract Parameters in the manifest
  it('accepts ordinary, bare and worktree repositories, detected by their layout', async () => {
    const heed = await createTestDaemon();
    const resolveInRoot = (name) => join(heed.root, name);
    const { git } = createTestRepo(resolveInRoot('plain'));
    git('clone', '--bare', '.', resolveInRoot('bare.git'));
    git('worktree', 'add', resolveInRoot('linked'));
    writeTestFile(resolveInRoot('huge/.git'), `gitdir: ${resolveInRoot('plain/.git')}${' '.repeat(1024 * 1024)}`);
    const invalidValues = [
      heed.root,
      createDirectory(resolveInRoot('plain/sub')),
      resolveInRoot('absent'),
      resolveInRoot('huge'),
      createTestRepo(join(heed.baseDirectory, 'outside')).path,
    ];
    await expectBounds(
      heed,
      { type: 'repo', under: [heed.root] },
      [[resolveInRoot('plain')], [resolveInRoot('bare.git')], [resolveInRoot('linked')]],
      invalidValues,
    );
  });
});

describe('the set of parameters', () => {
  const digitParam = { type: 'integer', min: 0, max: 9 };

  // @contract Refusals
  it('reports param_missing and param_unknown for the first invalid name in byte order, with its bound', async () => {
    const { installTemplate, instantiateWatch } = await createTestDaemon();
    await installTemplate({ params: { 10: digitParam, 9: digitParam, m: digitParam } });
    const getCodeAndDetail = async (params) =>
      getRefusal(instantiateWatch(params)).then(({ code, detail }) => [code, detail]);
    expect(await getCodeAndDetail({})).toEqual(['param_missing', { param: '10', bound: digitParam }]);
    expect(await getCodeAndDetail({ 10: 1, 9: 1, a: 1, m: 99 })).toEqual([
      'param_unknown',
      { param: 'a', bound: null },
    ]);
    expect(await getCodeAndDetail({ 10: 1, 9: 1, m: 99, z: 1 })).toEqual([
      'param_out_of_bounds',
      { param: 'm', bound: digitParam },
    ]);
    expect(await getRefusalCode(instantiateWatch({ 10: 1, 9: 1, m: 1, constructor: 1 }))).toBe('param_unknown');
  });

  it('fills in defaults before the id is computed', async () => {
    const { installTemplate, instantiateWatch } = await createTestDaemon();
    await installTemplate({ params: { n: { ...digitParam, default: 3 } } });
    expect(await instantiateWatch({})).toEqual({ ...(await instantiateWatch({ n: 3 })), new: true });
  });
});
