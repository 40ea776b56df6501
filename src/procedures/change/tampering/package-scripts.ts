import { getValueAtPath, isRecord } from '../../../core/json.ts';
import { listSimpleCommands } from './shell-words.ts';

const SCRIPT_RUNNER_PATTERN =
  /^(npm|pnpm|yarn|bun|--run|npm-run-all2?|run-[sp]|concurrently|turbo|nx|lerna|composer|deno)$/;

/** Returns undefined for text that is not JSON. */
export function parseManifest(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^\ufeff/, ''));
  } catch {
    return undefined;
  }
}

/** Returns the words that may name scripts, if `words` invoke a package manager or a task runner. */
export function listScriptNames(words: string[]): string[] {
  const runnerIndex = words.findIndex((word) => SCRIPT_RUNNER_PATTERN.test(word));
  if (runnerIndex < 0) return [];
  return words.slice(runnerIndex + 1).map((word) => (/^(t|tst)$/.test(word) ? 'test' : word.replace(/^npm:/, '')));
}

/** A script also runs its `pre` and `post` scripts, and `test:*` names every script with that prefix. */
const isNamedBy = (scriptName: string, name: string): boolean =>
  name.endsWith('*') ? scriptName.startsWith(name.replace(/\*+$/, '')) : scriptName.replace(/^(pre|post)/, '') === name;

/** Maps each script of a package.json that `names` run, directly or not, to its text. */
export function selectScripts(manifestText: string, names: string[]): Map<string, string> {
  const manifest = parseManifest(manifestText);
  const declaredScripts = getValueAtPath(manifest, ['scripts']) ?? getValueAtPath(manifest, ['tasks']);
  const scripts = Object.entries(isRecord(declaredScripts) ? declaredScripts : {});
  const selectedScripts = new Map<string, string>();
  const pendingNames = new Set(names);
  for (const name of pendingNames) {
    for (const [scriptName, value] of scripts) {
      if (scriptName !== name && !isNamedBy(scriptName, name)) continue;
      const text = typeof value === 'string' ? value : JSON.stringify(value);
      selectedScripts.set(scriptName, text);
      for (const nextName of listSimpleCommands(text).flatMap(listScriptNames)) pendingNames.add(nextName);
    }
  }
  return new Map([...selectedScripts].toSorted(([a], [b]) => (a < b ? -1 : 1)));
}
