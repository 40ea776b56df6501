import { execFileSync } from 'node:child_process';
import { createReadStream, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { createLocalCall } from '../../src/contract/operations/invoke.ts';
import { parseBundleFile } from '../../src/procedures/format/bundle-file.ts';
import { validateBundle } from '../../src/procedures/format/validate.ts';
import { buildBundle, buildDraft, buildStep } from '../support/bundles.ts';
import { writeTestFile } from '../support/files.ts';
import { createCliFixture, createInitializedCliFixture, createInProcessCliFixture } from '../support/cli-fixture.ts';
import { buildTestManifest } from '../support/templates.ts';

// These build JSON text directly, because JSON.stringify overflows the stack on the deeply nested values.
const buildNestedArrayJson = (depth) => '['.repeat(depth) + ']'.repeat(depth);
const buildArrayJson = (count, item) => `[${Array(count).fill(item).join()}]`;
const buildObjectJson = (count) => `{${Array.from({ length: count }, (_, index) => `"k${index}":[]`).join()}}`;

const buildOversizedString = (kibibytes) => 'x'.repeat(kibibytes * 1024 + 1);
const buildEventJson = (body) => `{"events":[{"module":"a","name":"b","version":1,"event_key":"k","body":${body}}]}`;
const buildPackageSource = (script, manifest = JSON.stringify(buildTestManifest())) => ({ script, manifest });
const buildWatchRequest = (overrides) => ({ template: 'file', version: 1, expires_in: '1h', ...overrides });
const buildProposalJson = (steps) => `{"intent":"x","flow":{},"steps":${steps}}`;
const buildMatchProposalJson = (matches) =>
  buildProposalJson(
    JSON.stringify([buildStep('a', { verification: { kind: 'value_match', check: { value: 'a', matches } } })]),
  );

/** Each case is an operation, a request and the pattern that its refusal must match. */
const buildOverLimitCases = () => [
  ['run.start', `{"flow_id":"x","inputs":${buildArrayJson(250_001, 0)}}`, /too_large.*250,000 values/],
  ['run.start', `{"flow_id":"x","inputs":${buildObjectJson(100_000)}}`, /invalid_params.*inputs.*64 entries/],
  ['hub.sign_in', `{"secret":${buildNestedArrayJson(250_001)}}`, /too_large.*250,000 values/],
  ['hub.sign_in', { secret: buildOversizedString(1) }, /invalid_params.*secret.*1024/],
  ['flow.get', { flow_id: buildOversizedString(1) }, /invalid_params.*flow_id.*256/],
  ['flow.list', { limit: 1001 }, /invalid_params.*limit.*1000/],
  ['flow.search', { q: 'x'.repeat(1001) }, /invalid_params.*1000 bytes/],
  ['inbox.reserve', `{"lease_ms":1,"seqs":${buildArrayJson(10_001, 1)}}`, /invalid_params.*seqs.*10000/],
  ['inbox.wait', { timeout_ms: 0, worktrees: Array(101).fill('/a') }, /invalid_params.*worktrees.*100/],
  ['bounds.card', `{"ports":${buildArrayJson(65, 1)}}`, /invalid_params.*ports.*64/],
  ['flow.instantiate', buildWatchRequest({ note: buildOversizedString(2) }), /invalid_params.*note.*2000 bytes/],
  [
    'flow.instantiate',
    buildWatchRequest({ params: { [buildOversizedString(1)]: 1 } }),
    /invalid_params.*256 characters/,
  ],
  ['event.publish', `{"events":${buildArrayJson(10_001, '{}')}}`, /invalid_params.*events.*10000/],
  ['event.publish', buildEventJson(`"${buildOversizedString(64)}"`), /invalid_params.*65,536 bytes/],
  ['event.publish', buildEventJson(buildNestedArrayJson(65)), /invalid_params.*64 deep/],
  ['package.register', buildPackageSource(buildOversizedString(1024)), /too_large.*1 MiB/],
  ['package.register', buildPackageSource(buildNestedArrayJson(100_000)), /script_invalid/],
  ['package.register', buildPackageSource('', buildOversizedString(64)), /manifest_invalid.*64 KiB/],
  [
    'package.register',
    buildPackageSource('', buildNestedArrayJson(18)),
    /manifest_invalid.*exceeds the maximum nesting depth/,
  ],
  [
    'package.register',
    buildPackageSource('', buildNestedArrayJson(30_000)),
    /manifest_invalid.*exceeds the maximum nesting depth/,
  ],
  [
    'package.register',
    buildPackageSource('', JSON.stringify(buildTestManifest({ summary: Array(33).fill('part') }))),
    /manifest_invalid.*summary.*32/,
  ],
  ['procedure.convert', { name: 'a.md', text: '# A' + '\n'.repeat(20_001) }, /too_large.*20,000 lines/],
  ['procedure.convert', { name: 'a.md', text: '# A\n\n' + '1. Step\n'.repeat(201) }, /too_large.*201 steps/],
  ['procedure.propose', buildProposalJson(`["${buildOversizedString(1024)}"]`), /too_large.*1 MiB/],
  ['procedure.propose', buildProposalJson(buildArrayJson(50_000, '{}')), /too_large.*50,000 values/],
  ['procedure.propose', buildProposalJson(buildArrayJson(201, '{}')), /flow_invalid.*200 steps/],
  ['procedure.propose', buildProposalJson(buildNestedArrayJson(100_000)), /flow_invalid/],
  ['procedure.propose', buildMatchProposalJson(`(${'a'.repeat(2000)}){1000}`), /flow_invalid.*too complex/],
  ['procedure.validate', { text: buildOversizedString(1024) }, /invalid_params.*1048576 bytes/],
  ['procedure.validate', { text: buildNestedArrayJson(500_000) }, /exceeds the maximum nesting depth/],
  ['procedure.validate', { text: '- '.repeat(50_000) }, /exceeds the maximum nesting depth/],
  ['procedure.validate', { text: ']'.repeat(1_000_000) }, /100,000 tokens/],
  ['procedure.validate', { text: `"${'\\q'.repeat(500_000)}"` }, /100,000 tokens/],
  ['procedure.validate', { text: `[&a 1, ${buildArrayJson(1001, '*a')}]` }, /1,000 aliases/],
];

it('refuses input over each limit with a 128 MiB heap, and keeps serving requests', async () => {
  const { post, operator_token, daemon } = await createInitializedCliFixture(({ env }) => {
    env.NODE_OPTIONS = '--max-old-space-size=128';
  });
  const callAsOperator = async (name, request) => (await post(name, request, operator_token)).body;
  const { pid } = daemon();
  for (const [name, request, expected] of buildOverLimitCases())
    expect(JSON.stringify(await callAsOperator(name, request)), `${name} ${expected}`).toMatch(expected);
  expect(daemon().pid).toBe(pid);
});

it('reports an oversized or non-regular mirror file with a 128 MiB heap, and keeps running', async () => {
  const { post, operator_token, daemon, project } = await createInitializedCliFixture(({ env }) => {
    env.NODE_OPTIONS = '--max-old-space-size=128';
  });
  const callAsOperator = async (name, request) => (await post(name, request, operator_token)).body;
  const { pid } = daemon();

  const draft = buildDraft({ vault_mirror_path: 'mirror.md' });
  const { proposal_id } = await callAsOperator('procedure.propose', { ...draft, intent: 'x' });
  await callAsOperator('tray.decide', { id: proposal_id, approve: true });
  const getMirrorProblem = async () => (await callAsOperator('procedure.mirrors', {})).mirrors.at(-1).problem;
  const mirrorPath = join(project, 'mirror.md');
  expect(await getMirrorProblem()).toBeUndefined();
  truncateSync(mirrorPath, 1 << 30);
  expect(await getMirrorProblem()).toBe('The file is larger than 16 MiB.');
  rmSync(mirrorPath);
  execFileSync('mkfifo', [mirrorPath]);
  expect(await getMirrorProblem()).toBe('The path is not a regular file.');
  expect(daemon().pid).toEqual(pid);
});

it('accepts the bundle file of a procedure with 200 full steps', () => {
  const handles = Array.from({ length: 8 }, (_, index) => ({ kind: 'file', id: `file ${index}` }));
  const steps = Array.from({ length: 200 }, (_, index) => buildStep(`Job ${index}`, { requires: handles }));
  const bundle = buildBundle({}, steps);
  expect(parseBundleFile(JSON.stringify(bundle, null, 2), 'it').document).toEqual(bundle);
});

/** Counts how often the headers are listed. The request's size check lists them once, and validation does so again. */
function createCountedHeaders(name, value, counter) {
  const headers = Object.fromEntries(Array.from({ length: 18 }, (_, index) => [`${name}${index}`, value]));
  return new Proxy(headers, { ownKeys: (target) => (counter.readCount++, Reflect.ownKeys(target)) });
}

it.each([
  ['names', '!', 'value', /events\[0\].headers.!0 must be 1 to 64 letters/],
  ['types', 'name', 1, /events\[0\].headers.name0 is not valid/],
  ['values', 'name', '\0', /events\[0\].headers.name0 must not contain NUL/],
])('stops validating 10,000 events at the first with bad header %s', async (_kind, name, value, expected) => {
  const counters = Array.from({ length: 10_000 }, () => ({ readCount: 0 }));
  const events = counters.map((counter) => ({
    module: 'ci',
    name: 'build',
    version: 1,
    event_key: 'key',
    headers: createCountedHeaders(name, value, counter),
  }));
  await expect(createLocalCall({}, { role: 'operator' })('event.publish', { events })).rejects.toThrow(expected);
  expect(counters.at(-1).readCount).toBe(1);
});

it('reports only the first errors of a procedure that has tens of thousands', () => {
  const requires = Array.from({ length: 60 }, () => ({ kind: 1, id: 1 }));
  const steps = Array.from({ length: 200 }, (_, index) => buildStep(`Job ${index}`, { requires }));
  expect(() => validateBundle(buildDraft({}, steps), 0)).toThrow(
    /has 1 validation error:\n {2}steps\[0\].requires\[0\].kind/,
  );
});

it('does not compare the entries of a list that is too long with each other', () => {
  const inputs = Array.from({ length: 1000 }, () => ({ name: 'same' }));
  expect(() => validateBundle(buildDraft({ inputs }), 0)).toThrow(/has 1 validation error:\n {2}flow.inputs .*64/);
});

it('refuses an oversized file in each command that reads one', async () => {
  const { run, project } = await createInProcessCliFixture();
  await run(['template', 'new', 'probe']);
  truncateSync(join(project, 'probe', 'test.json'), 1 << 30);
  writeTestFile(join(project, 'endless', 'script.js'));
  symlinkSync('/dev/zero', join(project, 'endless', 'manifest.json'));

  for (const [command, expected] of [
    ['flow validate /dev/zero', '/dev/zero is larger than 4 MiB'],
    ['flow import /dev/zero', '/dev/zero is larger than 4 MiB'],
    ['template test probe', 'test.json is larger than 16 MiB'],
    ['template test endless', 'manifest.json is larger than 16 MiB'],
  ]) {
    expect
      .soft(await run(command.split(' ')), command)
      .toMatchObject({ status: 1, stderr: expect.stringContaining(`${expected}. [too_large]`) });
  }
});

it('refuses a configuration file that is too large to parse in the heap', async () => {
  const { run, baseDirectory } = createCliFixture();
  const path = writeTestFile(join(baseDirectory, '.claude.json'), `{${' '.repeat(16 * 1024 * 1024 - 2)}}`);
  const env = { NODE_OPTIONS: '--max-old-space-size=128' };
  expect(await run(['connect', 'claude-code', '--user', '--yes'], { env })).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`${path} is larger than 1 MiB. Nothing was written.`),
  });
});

function runWithUnboundedStdin(start, args) {
  const { child, done } = start(args, { input: null });
  const zeros = createReadStream('/dev/zero');
  zeros.pipe(child.stdin.on('error', () => {}));
  return done.finally(() => zeros.destroy());
}

it('refuses unbounded stdin in each command that reads it', async () => {
  const { start } = await createInProcessCliFixture();

  for (const [command, limit] of [
    ['tray --token-stdin', '64 KiB'],
    ['credential set github --token-stdin', '64 KiB'],
    ['flow validate -', '4 MiB'],
  ]) {
    expect
      .soft(await runWithUnboundedStdin(start, command.split(' ')), command)
      .toMatchObject({ status: 1, stderr: `heed: stdin is larger than ${limit}. [too_large]\n` });
  }
});

it('ignores a hook whose input is too large', async () => {
  const { start, run, project } = await createInProcessCliFixture();
  await run(['watch', 'file', 'absent', '--session', 'session']);
  const runStartHook = (padding) => {
    const { child, done } = start(['hook', 'claude-code', 'start'], { input: null });
    child.stdin.on('error', () => {}).end(JSON.stringify({ session_id: 'session', cwd: project, padding }));
    return done;
  };
  expect(await runStartHook(buildOversizedString(16 * 1024))).toMatchObject({ status: 0, stdout: '' });
  expect((await runStartHook('')).stdout).toContain('Heed is watching');
});
