// Codex runs a hook only if the user's config.toml has the hook's current hash, under a key made of its position.
import { sha256 } from '../../../core/digest.ts';
import { getValueAtPath, isRecord, toCanonicalJson, type Json } from '../../../core/json.ts';
import { isManagedHook } from '../../config-files/merge-json.ts';

export type TrustStatus = 'trusted' | 'untrusted' | 'modified' | 'disabled' | 'unknown';

const toArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const toSnakeCase = (name: string): string => name.replace(/\B[A-Z]/g, '_$&').toLowerCase();

/** Returns undefined for a hook with other fields than Heed writes, because Codex normalizes those before hashing. */
function computeHookHash(event_name: string, group: unknown, hook: unknown): string | undefined {
  const fields = hook as Record<string, Json>;
  const hasMatcher = getValueAtPath(group, ['matcher']) !== undefined;
  if (hasMatcher || Object.keys(fields).toSorted().join() !== 'command,timeout,type') return undefined;
  return `sha256:${sha256(toCanonicalJson({ event_name, hooks: [{ ...fields, async: false }] }))}`;
}

function getTrustStatus(state: unknown, currentHash: string | undefined): TrustStatus {
  if (!isRecord(state)) return 'untrusted';
  if (state['enabled'] === false) return 'disabled';
  if (state['trusted_hash'] === undefined) return 'untrusted';
  if (currentHash === undefined) return 'unknown';
  return state['trusted_hash'] === currentHash ? 'trusted' : 'modified';
}

/** Returns the status of each of Heed's hooks in `hookDocument`, which is the parsed file at `hookPath`. */
export function listHookTrust(hookPath: string, hookDocument: unknown, userConfig: unknown) {
  const groupsByEvent = getValueAtPath(hookDocument, ['hooks']);
  const results: { event: string; status: TrustStatus }[] = [];
  for (const [event, groups] of Object.entries(isRecord(groupsByEvent) ? groupsByEvent : {})) {
    const eventName = toSnakeCase(event);
    for (const [groupIndex, group] of toArray(groups).entries()) {
      for (const [hookIndex, hook] of toArray(getValueAtPath(group, ['hooks'])).entries()) {
        if (!isManagedHook(hook)) continue;
        const key = `${hookPath}:${eventName}:${groupIndex}:${hookIndex}`;
        const state = getValueAtPath(userConfig, ['hooks', 'state', key]);
        results.push({ event, status: getTrustStatus(state, computeHookHash(eventName, group, hook)) });
      }
    }
  }
  return results;
}
