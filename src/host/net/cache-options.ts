import * as z from 'zod';
import type { FetchGrant } from '../../contract/fetch-grant.ts';
import type { WebRequest } from '../../contract/web.ts';
import { DAY } from '../../core/duration.ts';

export const cacheSchema = z.strictObject({
  periodMs: z.int().min(0).max(DAY),
  revision: z.string().max(256).optional(),
});

export type CacheOptions = z.infer<typeof cacheSchema>;

/** A script can lengthen a grant's probe period, but cannot shorten it or add one. */
export function getCacheFields(
  grants: FetchGrant[],
  cache: CacheOptions | undefined,
): Pick<WebRequest, 'probeMs' | 'revision'> {
  const probeMs = grants.find((grant) => grant.probeMs)?.probeMs;
  if (!probeMs) return {};
  return { probeMs: Math.max(probeMs, cache?.periodMs ?? 0), ...(cache?.revision && { revision: cache.revision }) };
}
