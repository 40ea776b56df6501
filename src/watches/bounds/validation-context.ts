import type { Manifest } from '../../contract/manifest.ts';
import type { Reader } from '../../store/store.ts';
import type { ValidationContext } from '../instances/param-values.ts';
import type { WatchDependencies } from '../dependencies.ts';
import { loadAllowedHosts } from './bounds.ts';

interface ValidationContextOptions {
  ownerId: string;
  bundled: boolean;
  now: number;
  remote?: boolean | undefined;
}

/** Loads the bounds that the values of `ownerId` must satisfy, in addition to the manifest's own. */
export async function loadValidationContext(
  db: Reader,
  { policies, forbidden }: Pick<WatchDependencies, 'policies' | 'forbidden'>,
  { params = {}, fs, git }: Manifest,
  { ownerId, ...options }: ValidationContextOptions,
): Promise<ValidationContext> {
  const declarations = Object.values(params);
  const usesPaths = Boolean(fs ?? git) || declarations.some((param) => 'under' in param);
  const usesAllowedHosts = options.bundled && declarations.some((param) => param.type === 'url');
  return {
    ...options,
    forbidden,
    ...(usesPaths && { policy: await policies.loadForPrincipal(db, ownerId) }),
    ...(usesAllowedHosts && { allowedHosts: await loadAllowedHosts(db) }),
  };
}
