// When pi loads a project's extensions, as observed with 1.12.0.
import { dirname, join } from 'node:path';
import { skipIfFileMissing } from '../../../core/errors.ts';
import { getValueAtPath } from '../../../core/json.ts';
import { readConfigFile } from '../../config-files/read-config-file.ts';
import type { CheckoutLocation, SettingsReport } from '../../harness.ts';

function readJsonFile(path: string): unknown {
  const text = skipIfFileMissing(() => readConfigFile(path)) ?? '{}';
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`${path} is not valid JSON.`);
  }
}

/** Returns the decision for `directory` or its nearest ancestor that has one. */
function findTrustDecision(decisions: unknown, directory: string): boolean | undefined {
  const decision = getValueAtPath(decisions, [directory]);
  if (typeof decision === 'boolean') return decision;
  return directory === dirname(directory) ? undefined : findTrustDecision(decisions, dirname(directory));
}

export function inspectSettings({ worktree }: CheckoutLocation, agentDirectory: string): SettingsReport {
  const isTrusted =
    findTrustDecision(readJsonFile(join(agentDirectory, 'trust.json')), worktree) ??
    getValueAtPath(readJsonFile(join(agentDirectory, 'settings.json')), ['defaultProjectTrust']) === 'always';
  const detail = `pi does not trust ${worktree}, so it loads no extension there. In pi, run /trust.`;
  return { hookCheckout: worktree, wakeEvents: [], obstacle: isTrusted ? undefined : { state: 'fault', detail } };
}
