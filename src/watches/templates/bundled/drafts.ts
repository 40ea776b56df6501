import { readdirSync, readFileSync } from 'node:fs';
import { listCredentials } from '../../../access/credentials.ts';
import { FORGES, getSiteCredentialName, parseCredentialSite, type ForgeSite } from '../../../contract/forges.ts';
import type { Manifest, TemplateManifest } from '../../../contract/manifest.ts';
import { getBuiltFilePath } from '../../../core/installation.ts';
import { readBuiltFile } from '../../../core/retained-files.ts';
import type { Reader } from '../../../store/store.ts';
import type { TemplateSource } from '../validate.ts';
import {
  findTemplateVersion,
  parseStoredManifest,
  findLatestApprovedVersion,
  type NewTemplateVersion,
} from '../registry.ts';

/** Reads the bundled templates. Their manifests list no roots, and `buildTemplateDrafts` adds their hosts. */
export function readBundledTemplates(): TemplateSource[] {
  return readdirSync(getBuiltFilePath('templates'))
    .toSorted()
    .map((name) => ({
      // The daemon retains these sources, and rarely needs their scripts.
      get script() {
        return readBuiltFile('templates', name, 'script.js').toString();
      },
      manifest: readFileSync(getBuiltFilePath('templates', name, 'manifest.json'), 'utf8'),
    }));
}

/** The next version of a bundled template, before registration. */
export interface TemplateDraft extends NewTemplateVersion {
  parsedManifest: TemplateManifest;
  /** The manifest of the version that this draft replaces. */
  previousManifest: Manifest | undefined;
  scriptChanged: boolean;
}

/** Adds `hosts` and `sites` to `baseManifest`. Returns undefined if a URL parameter would have no host. */
function buildManifest(baseManifest: string, hosts: string[], sites: ForgeSite[]): TemplateManifest | undefined {
  const manifest = JSON.parse(baseManifest) as TemplateManifest;
  for (const param of Object.values(manifest.params)) {
    if (!('hosts' in param)) continue;
    param.hosts.push(...hosts);
    if (param.hosts.length === 0) return undefined;
  }
  const grants = manifest.net?.fetch ?? [];
  const hostParam = manifest.params['host'];
  for (const forgeSite of sites) {
    const { forge, site } = forgeSite;
    const defaultGrant = grants.find((grant) => grant.credential === forge);
    if (!defaultGrant || hostParam?.type !== 'enum' || hostParam.values.includes(site)) continue;
    const { host, prefix } = FORGES[forge].getApi(site);
    grants.push({ ...defaultGrant, host, credential: getSiteCredentialName(forgeSite), paths: [prefix] });
    hostParam.values.push(site);
  }
  return manifest;
}

const serializeManifest = (manifest: TemplateManifest, version: number): string =>
  `${JSON.stringify({ ...manifest, version }, null, 2)}\n`;

/** Builds the new versions that `hosts` require. Skips a template that the operator has replaced or revoked. */
export async function buildTemplateDrafts(
  db: Reader,
  sources: TemplateSource[],
  hosts: string[],
): Promise<TemplateDraft[]> {
  const drafts: TemplateDraft[] = [];
  const sites = (await listCredentials(db)).flatMap(({ name }) => parseCredentialSite(name) ?? []);
  for (const { script, manifest: baseManifest } of sources) {
    const parsedManifest = buildManifest(baseManifest, hosts, sites);
    if (!parsedManifest) continue;
    const latestVersion = await findTemplateVersion(db, parsedManifest.id);
    if (latestVersion && !latestVersion.bundled) continue;
    const isUnapproved = latestVersion && latestVersion.approval !== 'approved';
    if (isUnapproved && !(await findLatestApprovedVersion(db, parsedManifest.id))) continue;
    if (
      latestVersion?.script === script &&
      latestVersion.manifest === serializeManifest(parsedManifest, latestVersion.version)
    )
      continue;
    const version = (latestVersion?.version ?? 0) + 1;
    const scriptChanged = latestVersion !== undefined && latestVersion.script !== script;
    drafts.push({
      name: parsedManifest.id,
      version,
      script,
      manifest: serializeManifest(parsedManifest, version),
      bundled: true,
      parsedManifest,
      previousManifest: latestVersion && parseStoredManifest(latestVersion),
      scriptChanged,
    });
  }
  return drafts;
}
