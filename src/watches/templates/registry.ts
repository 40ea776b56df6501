import { recordAuditEntry, type Actor } from '../../access/audit.ts';
import { computeCodeHash } from '../../contract/hashes.ts';
import { isTemplate, type Manifest, type TemplateManifest } from '../../contract/manifest.ts';
import type { Input, Reply } from '../../contract/operations/index.ts';
import type { ApprovalState } from '../../contract/operations/templates.ts';
import { parsePlaceholderName } from '../../contract/placeholders.ts';
import { Refusal } from '../../contract/refusal.ts';
import { insertMissing } from '../../store/batches.ts';
import { toPage } from '../../store/page.ts';
import { prepareQuery } from '../../store/prepared.ts';
import type { Schema } from '../../store/schema.ts';
import type { Reader, Tx } from '../../store/store.ts';
import type { ApprovalQueue } from '../../tray/tray.ts';
import type { TemplateSource } from './validate.ts';

export type TemplateVersion = Schema['package_versions'];

/** Skips validation: the manifest was validated at registration, and later rules do not apply to it. */
export const parseStoredManifest = (storedVersion: { manifest: string }): Manifest =>
  JSON.parse(storedVersion.manifest) as Manifest;

const buildLatestVersionQuery = (db: Reader, name: string) =>
  db.selectFrom('package_versions').where('package', '=', name).orderBy('version', 'desc').limit(1);

/** Returns the latest version if `version` is omitted. */
export function findTemplateVersion(db: Reader, name: string, version?: number): Promise<TemplateVersion | undefined> {
  return buildLatestVersionQuery(db, name)
    .selectAll()
    .$if(version !== undefined, (query) => query.where('version', '=', version ?? 0))
    .executeTakeFirst();
}

const selectManifest = prepareQuery((db, { name, version }: { name: string; version: number }) =>
  db.selectFrom('package_versions').select('manifest').where('package', '=', name).where('version', '=', version),
);

/** Reads a version's manifest without its script. */
export async function loadManifest(db: Reader, name: string, version: number): Promise<Manifest | undefined> {
  const [row] = await selectManifest(db, { name, version });
  return row && parseStoredManifest(row);
}

export function findLatestApprovedVersion(db: Reader, name: string): Promise<TemplateVersion | undefined> {
  return buildLatestVersionQuery(db, name).selectAll().where('approval', '=', 'approved').executeTakeFirst();
}

export async function hasBundledVersions(db: Reader): Promise<boolean> {
  const query = db.selectFrom('package_versions').select('package').where('bundled', '=', 1).limit(1);
  return (await query.executeTakeFirst()) !== undefined;
}

export async function requireTemplateVersion(db: Reader, name: string, version?: number): Promise<TemplateVersion> {
  const storedVersion = await findTemplateVersion(db, name, version);
  if (storedVersion) return storedVersion;
  const label = version === undefined ? name : `Version ${version} of ${name}`;
  throw new Refusal('package_unknown', `${label} is not registered. \`heed template list\` shows what is.`);
}

export function requireTemplateManifest(storedVersion: TemplateVersion): TemplateManifest {
  const manifest = parseStoredManifest(storedVersion);
  if (isTemplate(manifest)) return manifest;
  throw new Refusal(
    'package_not_template',
    `${storedVersion.package} has no params, so it is a job and cannot be watched.`,
  );
}

export function assertVersionApproved({ package: name, version, approval }: TemplateVersion): void {
  if (approval === 'approved') return;
  const reason = approval === 'revoked' ? 'was revoked' : 'is not approved yet';
  const message = `Version ${version} of ${name} ${reason}. The operator can run: heed template approve ${name} ${version}`;
  throw new Refusal('package_not_approved', message, { state: approval });
}

export interface NewTemplateVersion extends TemplateSource {
  name: string;
  version: number;
  bundled: boolean;
  /** Defaults to `'package'`. */
  kind?: Schema['packages']['kind'];
}

export async function findRegisteredKind(db: Reader, name: string): Promise<Schema['packages']['kind'] | undefined> {
  return (await db.selectFrom('packages').select('kind').where('package', '=', name).executeTakeFirst())?.kind;
}

/** Versions are immutable, so registering one again is a no-op if the code hash matches, and otherwise a conflict. */
export async function validateNewVersion(
  db: Reader,
  newVersion: NewTemplateVersion,
): Promise<Reply<'package.register'>> {
  const { name, version, kind = 'package' } = newVersion;
  const registeredKind = await findRegisteredKind(db, name);
  if (registeredKind && registeredKind !== kind)
    throw new Refusal('flow_id_reserved', `${name} is already the name of a ${registeredKind}. Choose another id.`);
  const code_hash = computeCodeHash(newVersion.script, newVersion.manifest);
  const existingVersion = await findTemplateVersion(db, name, version);
  if (existingVersion && existingVersion.code_hash !== code_hash) {
    const nextVersion = ((await findTemplateVersion(db, name))?.version ?? version) + 1;
    const message = `Version ${version} of ${name} is already registered with other content. Set version to ${nextVersion}.`;
    throw new Refusal('package_version_conflict', message, { code_hash: existingVersion.code_hash });
  }
  return { package: name, version, code_hash, new: !existingVersion };
}

export async function storeTemplateVersion(
  tx: Tx,
  newVersion: NewTemplateVersion,
  now: number,
): Promise<Reply<'package.register'>> {
  const { name, script, manifest, kind = 'package' } = newVersion;
  await insertMissing(tx, 'packages', [{ package: name, kind }]);
  const { new: isNew, ...identity } = await validateNewVersion(tx, newVersion);
  if (isNew) {
    await tx
      .insertInto('package_versions')
      .values({
        ...identity,
        script,
        manifest,
        approval: 'pending',
        bundled: newVersion.bundled ? 1 : 0,
        registered_at: now,
      })
      .execute();
  }
  return { ...identity, new: isNew };
}

/** Registers a version that a person has just approved. */
export async function storeApprovedVersion(tx: Tx, newVersion: NewTemplateVersion, actor: Actor): Promise<string> {
  const { code_hash } = await storeTemplateVersion(tx, newVersion, actor.now);
  await setApproval(tx, newVersion.name, newVersion.version, 'approved');
  await recordAuditEntry(
    tx,
    actor,
    newVersion.kind === 'job' ? 'flow.install' : 'package.approve',
    `${newVersion.name}@${newVersion.version}`,
    { code_hash },
  );
  return code_hash;
}

export async function setApproval(tx: Tx, name: string, version: number, approval: ApprovalState): Promise<void> {
  await tx
    .updateTable('package_versions')
    .set({ approval })
    .where('package', '=', name)
    .where('version', '=', version)
    .execute();
}

export async function listApprovedTemplates(
  db: Reader,
  { limit, cursor = '' }: Input<'package.list'>,
): Promise<Reply<'package.list'>> {
  const fetchedRows = await db
    .selectFrom('package_versions as listed')
    .select(['package', 'version', 'manifest', 'bundled'])
    .where('package', '>', cursor)
    .where('package', 'in', (eb) => eb.selectFrom('packages').select('package').where('kind', '=', 'package'))
    .where('version', '=', (eb) =>
      eb
        .selectFrom('package_versions')
        .select((inner) => inner.fn.max('version').as('newest'))
        .whereRef('package', '=', 'listed.package')
        .where('approval', '=', 'approved'),
    )
    .orderBy('package')
    .limit(limit + 1)
    .execute();
  const { rows, next_cursor } = toPage(fetchedRows, limit, (row) => row.package);
  const packages = rows.map((row) => {
    const { purpose, params = null, template = null, explanation = null, trigger } = parseStoredManifest(row);
    const fires_at = parsePlaceholderName(trigger.schedule?.at ?? '') ?? null;
    const bundled = row.bundled === 1;
    return { package: row.package, version: row.version, purpose, params, template, explanation, fires_at, bundled };
  });
  return { packages, next_cursor };
}

/** Rejects the pending requests that have the name and number of an approved version but other content. */
export function rejectConflictingRequests<Subject extends Omit<NewTemplateVersion, 'bundled'>>(
  tx: Tx,
  queue: ApprovalQueue<Subject>,
  { package: name, version, code_hash }: { package: string; version: number; code_hash: string },
): Promise<void> {
  return queue.rejectIf(
    tx,
    (request) =>
      request.name === name &&
      request.version === version &&
      computeCodeHash(request.script, request.manifest) !== code_hash,
    `Version ${version} of ${name} was approved with other content. Submit this again with a higher version.`,
  );
}
