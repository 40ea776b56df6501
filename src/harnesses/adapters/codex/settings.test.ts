import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, it } from 'vitest';
import { createDirectory, createTempDirectory, writeTestFile } from '../../../../test/support/files.ts';
import { inspectSettings } from './settings.ts';

const HOOK_FILE = '.codex/hooks.json';
const HOOK = { type: 'command', command: '/var/tmp/heed-test-iWIZoU/home/bin/heed hook codex start', timeout: 15 };
/** What Codex 0.182.0 reported for `HOOK`. */
const TRUSTED_STATE = { trusted_hash: 'sha256:5e3ece0a4294791d8e67587a7672c1acdbb86adf409540e0b3243ef36ae82a3e' };

/** Inspects a linked worktree whose main checkout is trusted. The state is recorded for the first group's first hook. */
function inspectWorktree({ groups = [{ hooks: [HOOK] }], state = TRUSTED_STATE, features = {}, projectConfig = '' }) {
  const base = createTempDirectory();
  const [mainCheckout, worktree] = [join(base, 'main'), join(base, 'worktree')];
  createDirectory(mainCheckout, '.git');
  const hookPath = writeTestFile(join(mainCheckout, HOOK_FILE), JSON.stringify({ hooks: { SessionStart: groups } }));
  const projects = { [mainCheckout]: { trust_level: 'trusted' } };
  const hooks = { state: { [`${hookPath}:session_start:0:0`]: state } };
  writeTestFile(join(base, 'config.toml'), stringify({ projects, hooks, features }));
  writeTestFile(join(worktree, '.codex/config.toml'), projectConfig);
  return inspectSettings({ worktree, mainCheckout }, HOOK_FILE, { CODEX_HOME: base });
}

it("applies the main checkout's trust to a linked worktree", () => {
  expect(inspectWorktree({}).obstacle).toBeUndefined();
});

it.for([
  ['a disabled hook', { state: { ...TRUSTED_STATE, enabled: false } }, 'fault', 'are disabled'],
  ['a hook that has moved', { groups: [{ hooks: [{ command: 'mine' }] }, { hooks: [HOOK] }] }, 'fault', 'not trusted'],
  ['a hook with another field', { groups: [{ hooks: [{ ...HOOK, statusMessage: 'x' }] }] }, 'unknown', 'verified'],
  ["the user's feature flag", { features: { hooks: false } }, 'fault', '[features]'],
  ["the project's feature flag", { projectConfig: 'features.hooks = false' }, 'fault', '[features]'],
])('reports %s', ([, settings, state, expectedText]) => {
  expect(inspectWorktree(settings).obstacle).toEqual({ state, detail: expect.stringContaining(expectedText) });
});

it('does not quote a config.toml that is invalid', () => {
  expect(() => inspectWorktree({ projectConfig: 'key = secret' })).toThrow(/^\S+ is not valid TOML \(line 1\)\.$/);
});
