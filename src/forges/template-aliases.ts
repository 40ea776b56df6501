import { FORGE_NAMES, FORGES, type ForgeName, type ForgeSite } from '../contract/forges.ts';
import type { ParamDeclarations } from '../contract/params.ts';

/** Lists the template of each forge that `name` stands for. Empty unless `name` is `ci` or `pr`. */
export const listAliasTargets = (name: string): { forge: ForgeName; templateName: string }[] =>
  name === 'ci' || name === 'pr'
    ? FORGE_NAMES.map((forge) => ({ forge, templateName: FORGES[forge].templates[name] }))
    : [];

/** Lists the sites that a template of `forge` with `params` can read. */
export function listTemplateSites(forge: ForgeName, params: ParamDeclarations): ForgeSite[] {
  const hosts = params['host']?.type === 'enum' ? params['host'].values : [FORGES[forge].defaultSite];
  return hosts.map((site) => ({ forge, site }));
}
