import { sql } from 'kysely';
import { describeCredentials } from '../../access/credentials.ts';
import { computeCodeHash } from '../../contract/hashes.ts';
import { MANIFEST_DEFAULTS } from '../../contract/manifest.ts';
import type { Reply } from '../../contract/operations/index.ts';
import { truncateText, escapeLine, formatBlockquote, formatSection } from '../../core/text.ts';
import type { Reader } from '../../store/store.ts';
import { listBroadRootWarnings, listRevocationWarnings } from './card-warnings.ts';
import { describeSection, listWidenings } from '../grants/index.ts';
import {
  parseStoredManifest,
  findLatestApprovedVersion,
  type NewTemplateVersion,
  type TemplateVersion,
} from './registry.ts';
import { describeSummaryParts } from './summary.ts';
import { CARD_HEADING_MARKERS } from '../../contract/text-markers.ts';

const STATE_RESET_WARNING = "Upgrading clears this flow's stored values (every instance)";

type CardSource = Pick<TemplateVersion, 'package' | 'version' | 'script' | 'manifest' | 'code_hash' | 'approval'>;

/** Whether any watch of the template `name`, live or not, has stored values under an epoch other than `epoch`. */
export async function requiresStateReset(db: Reader, name: string, epoch: number): Promise<boolean> {
  const mismatchedRow = await db
    .selectFrom('kv')
    .select('epoch')
    // The literal 1 lets the query use the partial index of the few rows whose epoch is not 1.
    .where('epoch', '<>', epoch === 1 ? sql.lit(1) : epoch)
    .where((eb) =>
      eb.exists(
        eb
          .selectFrom('watches')
          .select('package')
          .whereRef('watches.flow_id', '=', 'kv.flow_id')
          .where('package', '=', name),
      ),
    )
    .limit(1)
    .executeTakeFirst();
  return mismatchedRow !== undefined;
}

/** Builds the approval card of a version from the same bytes that its code hash covers. */
export async function buildTemplateCard(db: Reader, storedVersion: CardSource): Promise<Reply<'package.card'>> {
  const manifest = parseStoredManifest(storedVersion);
  const { title = null, purpose, explanation = null, changes = null, params = null, template = null } = manifest;
  const state_epoch = manifest.state_epoch ?? MANIFEST_DEFAULTS.state_epoch;
  const trigger = describeSection(manifest, 'trigger');
  const credentialNames = manifest.net?.fetch?.flatMap((grant) => grant.credential ?? []) ?? [];
  const grants = [...describeSection(manifest, 'grants'), ...(await describeCredentials(db, credentialNames))];
  const approvedVersion = await findLatestApprovedVersion(db, storedVersion.package);
  const warnings = [
    ...(await listRevocationWarnings(db, storedVersion, approvedVersion?.version ?? 0)),
    ...listBroadRootWarnings(manifest),
    ...((await requiresStateReset(db, storedVersion.package, state_epoch)) ? [STATE_RESET_WARNING] : []),
  ];
  const baselineVersion = approvedVersion?.version === storedVersion.version ? undefined : approvedVersion;
  const widens = baselineVersion ? listWidenings(parseStoredManifest(baselineVersion), manifest) : [];
  const sections = [
    escapeLine(
      `${params ? 'Template' : 'Job'} ${storedVersion.package}, version ${storedVersion.version}${title ? `: ${title}` : ''}`,
    ),
    formatSection(
      'Its author says',
      [purpose, explanation, changes && `Changes: ${changes}`].filter((line) => line !== null),
    ),
    formatSection('Parameters', describeSection(manifest, 'parameters')),
    formatSection('It runs', trigger),
    formatSection('It may', grants.length > 0 ? grants : ['do nothing but keep values of its own']),
    formatSection('Limits', describeSection(manifest, 'limits')),
    formatSection('Its watches are listed as', describeSummaryParts(manifest)),
    baselineVersion &&
      formatSection(
        `${CARD_HEADING_MARKERS.addedGrants} the approved version ${baselineVersion.version}, it allows`,
        widens.length > 0 ? widens : ['nothing more'],
      ),
    formatSection(CARD_HEADING_MARKERS.warnings, warnings),
    `Code hash ${storedVersion.code_hash}`,
  ];
  return {
    package: storedVersion.package,
    version: storedVersion.version,
    state: storedVersion.approval,
    code_hash: storedVersion.code_hash,
    title,
    purpose,
    explanation,
    changes,
    params,
    template,
    state_epoch,
    trigger,
    grants,
    widens,
    warnings,
    script: storedVersion.script,
    manifest: storedVersion.manifest,
    text: sections.filter(Boolean).join('\n\n'),
  };
}

const MAX_DISPLAYED_SCRIPT_LENGTH = 20_000;

/** Renders the card of an agent's proposed version, including the script so that the operator can review it. */
export async function renderTemplateProposalCard(
  db: Reader,
  { name, version, script, manifest }: NewTemplateVersion,
  intent?: string,
): Promise<string> {
  const { text } = await buildTemplateCard(db, {
    package: name,
    version,
    script,
    manifest,
    code_hash: computeCodeHash(script, manifest),
    approval: 'pending',
  });
  const truncationNote = script.length > MAX_DISPLAYED_SCRIPT_LENGTH ? ' (truncated; --json has the full script)' : '';
  const scriptSection = `${CARD_HEADING_MARKERS.script}${truncationNote}\n${formatBlockquote(truncateText(script.trimEnd(), MAX_DISPLAYED_SCRIPT_LENGTH), '  ')}`;
  return [intent && `The agent says\n${formatBlockquote(intent, '  ')}`, text, scriptSection]
    .filter(Boolean)
    .join('\n\n');
}
