import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { writeTestFile } from '../../../test/support/files.ts';
import { createCheckBlocker } from '../../../test/support/check-blocker.ts';
import { createTestDaemon, START } from '../../../test/support/test-daemon.ts';
import { NOTIFY_SCRIPT } from '../../../test/support/templates.ts';

describe('a script', () => {
  it('runs as an async function', async () => {
    const { runScript } = await createTestDaemon();
    expect(await runScript(`return await step('label', async () => 6 * 7);`)).toMatchObject({
      state: 'succeeded',
      result: 42,
    });
  });

  it('runs in strict mode, and reports the line of an exception', async () => {
    const { runScript } = await createTestDaemon();
    expect((await runScript('\n\nundeclared = 1;')).error).toEqual({
      code: 'script_error',
      message: 'ReferenceError: undeclared is not defined (line 3)',
    });
  });

  it('reports the line of a rejected host call', async () => {
    const { runScript } = await createTestDaemon();
    expect((await runScript(`\nawait fs.hash('/etc/passwd');`)).error).toMatchObject({
      code: 'denied',
      message: expect.stringContaining('(line 2)'),
    });
  });

  it('cannot have its check retried by throwing the code of an internal failure', async () => {
    const { runScript, operator } = await createTestDaemon();
    const { error } = await runScript(`throw Object.assign(new Error('imitated'), { data: { code: 'internal' } });`);
    expect(error.code).toBe('internal');
    expect((await operator('daemon.statistics', {})).running_checks).toBe(0);
  });

  it('has no imports, timers, host objects or dynamic code evaluation', async () => {
    const { runScript } = await createTestDaemon();
    const attempts = [
      `eval('1')`,
      `Function('1')`,
      `(() => {}).constructor('1')`,
      `(async () => {}).constructor('1')`,
      `(function* () {}).constructor('1')`,
      `import('node:fs')`,
      'setTimeout',
      'process',
      'require',
      'fetch',
      'std',
      'os',
    ];
    const { result } = await runScript(
      `const succeeded = []; ${attempts.map((code) => `try { await ${code}; succeeded.push(${JSON.stringify(code)}); } catch {}`).join('\n')} return succeeded;`,
    );
    expect(result).toEqual([]);
  });

  it("reads the daemon's clock and fresh random numbers, through its journal", async () => {
    const { runScript, operator } = await createTestDaemon();
    const { flow_id, result, calls } = await runScript(
      'return [Date.now(), +new Date(), +new (new Date(0).constructor)(), await now(), Math.random(), await random()];',
    );
    for (const time of result.slice(0, 4)) expect(Math.floor((time - START) / 60_000)).toBe(0);
    expect(calls.map((call) => call.kind)).toEqual(['now', 'now', 'now', 'now', 'random', 'random']);
    expect((await operator('flow.check', { flow_id })).result[4]).not.toBe(result[4]);
  });

  it('starts from a pristine heap every time', async () => {
    const { runScript, operator } = await createTestDaemon();
    const { flow_id } = await runScript(
      `const observed = [globalThis.leaked, [].leaked, typeof kv.get]; globalThis.leaked = Array.prototype.leaked = 1; kv.get = null; return observed;`,
    );
    expect((await operator('flow.check', { flow_id })).result).toEqual([null, null, 'function']);
  });

  it('has its logs and calls truncated in the history', async () => {
    const { runScript } = await createTestDaemon();
    const check = await runScript(
      `console.log('a', { b: 1 }); for (let n = 0; n < 500; n++) { console.log(n); await kv.set('k', 'x'.repeat(9000)); }`,
    );
    expect(check.logs[0]).toBe('a {"b":1}');
    expect(check.logs).toHaveLength(50);
    expect(check.calls).toHaveLength(50);
    expect(check.calls_omitted).toBe(450);
    expect(JSON.stringify(check).length).toBeLessThan(40_000);
  });

  it('gets the same replies when concurrent checks evict its guest and it is replayed', async () => {
    const { installTemplate, instantiateWatch, root, waitUntilIdle, listUnreadItems } = await createTestDaemon();
    const log = writeTestFile(join(root, 'log'), 'filler\n'.repeat(200_000));
    await installTemplate(
      { params: { n: { type: 'integer', min: 0, max: 99 } }, fs: { read: [root] } },
      `const randomValue = Math.random(); await kv.set('n', (await kv.get('n') ?? 0) + 1);
       await sink.digest('$self', { title: 'before', body: '', data: randomValue });
       const [a, b] = await Promise.all([fs.hash('${log}'), fs.hash('${log}')]);
       await sink.digest('$self', { title: a === b ? 'after ' + await kv.get('n') : 'differs', body: '', data: randomValue });`,
    );
    await Promise.all(Array.from({ length: 30 }, (_, n) => instantiateWatch({ n })));
    await waitUntilIdle();
    const items = await listUnreadItems();
    expect(items.map((item) => item.title)).toEqual(Array.from({ length: 30 }, () => ['before', 'after 1']).flat());
    expect(new Set(items.map((item) => item.data)).size).toBe(30);
  });

  it('may use most of its CPU and memory limits', async () => {
    const { runScript } = await createTestDaemon();
    const script = `${NOTIFY_SCRIPT} let sum = 0; for (let n = 0; n < 2e6; n++) sum += n % 3; return [sum, 'x'.repeat(40 << 20).length];`;
    expect(await runScript(script)).toMatchObject({ state: 'succeeded', result: [1_999_999, 40 << 20] });
  });

  it("fails at the manifest's deadline", async () => {
    const { runScript, root } = await createTestDaemon();
    const blocker = createCheckBlocker(root);
    expect((await runScript(blocker.pause, { ...blocker.grant, deadline: '1s' })).error.code).toBe('deadline');
  });
});

describe('a runaway script fails with a specific error, without affecting other watches', () => {
  it.each([
    ['loops', 'for (;;) {}', /^cpu_limit/],
    ['loops and catches', 'for (;;) try { for (;;) {} } catch {}', /^cpu_limit/],
    ['loops on promises', 'for (;;) await null;', /^cpu_limit/],
    ['loops in promise executors', 'for (;;) new Promise(() => { for (;;) {} });', /^(cpu|memory)_limit/],
    ['backtracks', `/(a+)+$/.test('a'.repeat(50) + '!');`, /^cpu_limit/],
    ['joins a huge array', `new Array(4e9).join('');`, /^cpu_limit/],
    // QuickJS repeats a single character one at a time, which would use most of the CPU limit to fill the heap.
    [
      'appends strings',
      `const chunk = 'x'.repeat(1024), strings = []; for (;;) strings.push(chunk.repeat(1024) + strings.length);`,
      /^memory_limit/,
    ],
    ['catches its out-of-memory error', `try { new ArrayBuffer(1 << 28); } catch {} return 'fine';`, /^memory_limit/],
    ['recurses', 'const f = () => f() + 1; f();', /^script_error.*stack/],
    [
      'nests data',
      'let a = []; for (let n = 0; n < 1e5; n++) a = [a]; JSON.stringify(a);',
      /^(script_error.*stack|cpu_limit)/,
    ],
    ['sends nested data', `let a = []; for (let n = 0; n < 200; n++) a = [a]; await kv.set('k', a);`, /^too_large/],
    ['makes host calls in an infinite loop', 'for (;;) await now();', /^call_limit/],
    ['returns an oversized result', `return 'x'.repeat(1 << 17);`, /^too_large/],
    ['never settles', 'await new Promise(() => {});', /^script_error.*nothing will settle/],
    [
      'corrupts the serialization of its arguments',
      `Array.prototype.toJSON = () => 7; await kv.get('k');`,
      /^too_large/,
    ],
  ])('when it %s', async (_description, script, expectedError) => {
    const { installTemplate, instantiateWatch, waitUntilIdle, listChecks, listUnreadItems } = await createTestDaemon();
    await installTemplate({ id: 'runaway' }, script);
    await installTemplate({ params: { n: { type: 'integer', min: 0, max: 9 } } }, NOTIFY_SCRIPT);
    const [, { flow_id }] = await Promise.all([
      instantiateWatch({ n: 0 }),
      instantiateWatch({}, { template: 'runaway' }),
      instantiateWatch({ n: 1 }),
    ]);
    await waitUntilIdle();
    await instantiateWatch({ n: 2 });
    await waitUntilIdle();
    const [{ state, error }] = await listChecks(flow_id);
    expect(`${error?.code} ${error?.message}`).toMatch(expectedError);
    expect(state).toBe('failed');
    expect((await listUnreadItems()).map((item) => item.data.params.n).toSorted((a, b) => a - b)).toEqual([0, 1, 2]);
  });
});
