import type { Harness } from '../../src/contract/enums.ts';

const HARNESS_TITLES: Record<Harness, string> = {
  'claude-code': 'Claude Code',
  codex: 'Codex',
  copilot: 'Copilot CLI',
  cursor: 'Cursor',
  opencode: 'opencode',
  pi: 'pi',
};

/** Returns any other name unchanged. */
export const formatHarness = (name: string): string =>
  Object.hasOwn(HARNESS_TITLES, name) ? HARNESS_TITLES[name as Harness] : name;
