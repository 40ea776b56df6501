import { blake3 } from '@noble/hashes/blake3.js';
import { toCanonicalJson } from '../core/json.ts';
import type { ParamValues } from './params.ts';

/** Hex BLAKE3 of the domain `tag`, then each of `parts` prefixed with its byte length as a little-endian u64. */
function computeTaggedHash(tag: string, ...parts: string[]): string {
  const hash = blake3.create().update(Buffer.from(`${tag}\0`));
  for (const part of parts) {
    const bytes = Buffer.from(part);
    const length = Buffer.alloc(8);
    length.writeBigUInt64LE(BigInt(bytes.length));
    hash.update(length).update(bytes);
  }
  return Buffer.from(hash.digest()).toString('hex');
}

export function computeCodeHash(script: string, manifest: string): string {
  return computeTaggedHash('basal-code-hash-v1', script, manifest);
}

export function computeWatchHash(template: string, agentId: string, params: ParamValues): string {
  return computeTaggedHash('basal-template-instance-v1', template, agentId, toCanonicalJson(params));
}

export function computeWatchId(template: string, agentId: string, params: ParamValues): string {
  return `${template}_${computeWatchHash(template, agentId, params).slice(0, 16)}`;
}

/** The id of one agent's copy of a package that has no parameters. */
export function computePersonaId(name: string, agentId: string): string {
  return `${name}_${computeTaggedHash('basal-instance-id-v1', name, agentId).slice(0, 16)}`;
}

export const hasWatchIdSuffix = (id: string): boolean => /_[0-9a-f]{16}$/.test(id);

/** Unique to one attempt at one step, so that no other watch can satisfy the proof. */
export function computeProofWatchId(template: string, agentId: string, params: ParamValues, attempt: string[]): string {
  return `${template}_${computeTaggedHash('heed-proof-watch-v1', template, agentId, toCanonicalJson(params), ...attempt).slice(0, 16)}`;
}
