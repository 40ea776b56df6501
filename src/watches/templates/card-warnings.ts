import type { Manifest } from '../../contract/manifest.ts';
import { isBroadRoot } from '../../core/broad-root.ts';
import { deduplicateValues } from '../../core/collections.ts';
import type { Reader } from '../../store/store.ts';
import { listRoots } from '../grants/paths.ts';
import type { TemplateVersion } from './registry.ts';

const removeWhitespace = (script: string): string => script.replace(/\s+/g, '');

/**
 * Warns if `candidate` is a revoked version, has the script of one, or follows one that no approved version has
 * replaced. `approvedVersion` is the package's newest approved version, or 0.
 */
export async function listRevocationWarnings(
  db: Reader,
  candidate: Pick<TemplateVersion, 'package' | 'script' | 'code_hash'>,
  approvedVersion: number,
): Promise<string[]> {
  const revokedVersions = await db
    .selectFrom('package_versions')
    .select(['package', 'version', 'script', 'code_hash'])
    .where('approval', '=', 'revoked')
    .orderBy('package')
    .orderBy('version')
    .execute();
  const script = removeWhitespace(candidate.script);
  return revokedVersions.flatMap((revoked) => {
    const label = `${revoked.package}, version ${revoked.version}`;
    if (revoked.code_hash === candidate.code_hash) return 'This version was revoked. Approving it reverses that.';
    if (removeWhitespace(revoked.script) === script) return `It has the same script as ${label}, which was revoked.`;
    if (revoked.package === candidate.package && revoked.version > approvedVersion) return `${label} was revoked.`;
    return [];
  });
}

export function describeBroadRoots(roots: string[]): string[] {
  return deduplicateValues(roots)
    .filter(isBroadRoot)
    .map((root) => `${root} includes the whole home directory, with its keys and credentials.`);
}

export const listBroadRootWarnings = (manifest: Manifest): string[] => describeBroadRoots(listRoots(manifest));
