import { describeVault } from '../../access/vaults.ts';
import type { Bundle } from '../../contract/procedure.ts';
import { deduplicateValues } from '../../core/collections.ts';
import { formatCount, formatBlockquote, formatSection } from '../../core/text.ts';
import type { Reader } from '../../store/store.ts';
import type { ProposedChange } from './proposed-changes.ts';
import { formatCommandLine } from '../format/bundle.ts';
import { findProcedureRow, findProcedureVersion, type ProcedureRow } from './queries.ts';
import { countOpenRuns } from '../runs/count-open-runs.ts';
import { diffBundles } from '../format/diff.ts';
import { describeChanges } from '../format/describe-changes.ts';
import type { ProcedureCardDetail, ProcedureCardPart } from '../format/tray-items.ts';
import { describeDefaults } from '../format/markdown/defaults.ts';
import { listBundleWarnings } from '../format/warnings.ts';

export interface ProcedureProposal {
  origin: 'edit' | 'share' | 'import' | 'checkout' | 'mirror' | 'starter';
  intent: string;
  /** This key is stored in `tray_items.subject`. */
  amendments: ProposedChange[];
  /** What a rejection records, so that Heed does not propose it again. The default is each change's hash. */
  declineTopics?: string[];
}

/** Lists the commands, watches, tools and skills that the steps reference. */
function listExternalReferences({ steps }: Bundle): string[] {
  const lines = steps.flatMap(({ requires, skill_refs, verification: { check } }) => [
    ...(check?.command ? [`runs as proof: ${formatCommandLine(check.command)}`] : []),
    ...(check?.watch ? [`watches as proof: ${check.watch}`] : []),
    ...[...requires.filter(({ kind }) => kind === 'tool'), ...skill_refs].map(({ kind, id }) => `${kind}: ${id}`),
  ]);
  return deduplicateValues(lines).toSorted();
}

function formatChangeTitle(change: ProposedChange, origin: ProcedureProposal['origin']): string {
  const { flow_id, base } = change;
  if (change.action === 'delete') return `Delete ${flow_id}`;
  if (change.action === 'deprecate') return `Deprecate ${flow_id} ${change.version}`;
  if (origin === 'share') return `Share a copy of ${flow_id} ${change.bundle.flow.version}`;
  const verb = origin === 'import' || origin === 'checkout' ? 'Import' : base ? 'Change' : 'Add';
  return `${verb} ${flow_id} ${base ? `${base.version} → ` : ''}${change.bundle.flow.version}`;
}

/** Describes the effects of a deletion or deprecation, which have no diff. */
async function describeRemoval(
  db: Reader,
  change: ProposedChange,
  procedureRow: ProcedureRow | undefined,
): Promise<string[]> {
  if (change.action === 'deprecate')
    return [
      `Approving deprecates version ${change.version}. It can still be fetched by number, but is never the latest.`,
    ];
  const openRunCount = procedureRow ? await countOpenRuns(db, procedureRow.id) : 0;
  return [
    'Approving erases the text of every version, and the id cannot be used again.',
    ...(openRunCount > 0 ? [`Approving abandons ${formatCount(openRunCount, 'open run')}.`] : []),
  ];
}

async function buildCardPart(
  db: Reader,
  change: ProposedChange,
  origin: ProcedureProposal['origin'],
): Promise<ProcedureCardPart> {
  const storedRow = await findProcedureRow(db, change);
  // A new procedure's card must not reveal a procedure with the same id in another scope.
  const procedureRow = storedRow && (change.base || change.scopes.includes(storedRow.scope)) ? storedRow : undefined;
  const baseVersion =
    procedureRow && change.base ? await findProcedureVersion(db, procedureRow, change.base.version) : undefined;
  const bundle = change.action === 'save' ? change.bundle : undefined;
  const scope = change.scopes.toReversed().join(' → ');
  return {
    title: formatChangeTitle(change, origin),
    scope,
    place: `${scope} scope, vault ${change.vault_id}`,
    is_new: !baseVersion,
    outdated: Boolean(procedureRow && (procedureRow.deleted || procedureRow.version !== change.base?.version)),
    changes: bundle ? diffBundles(baseVersion?.bundle, bundle) : [],
    references: bundle ? listExternalReferences(bundle) : [],
    warnings: bundle
      ? [...listBundleWarnings(bundle), ...describeDefaults(bundle.steps)]
      : await describeRemoval(db, change, procedureRow),
  };
}

export async function buildProcedureCard(db: Reader, { origin, intent, amendments }: ProcedureProposal) {
  const parts = [];
  for (const change of amendments) parts.push(await buildCardPart(db, change, origin));
  const paragraphs = parts.flatMap(({ title, place: location, is_new, outdated, changes, references, warnings }) => [
    `== ${title} (${location})`,
    outdated && 'The procedure has changed since, so this can only be rejected.',
    formatSection('Warnings', warnings),
    changes.length > 0 && describeChanges(changes, !is_new),
    formatSection('Tools and commands that it refers to', references),
  ]);
  const groupTitle =
    origin === 'starter'
      ? `Update ${formatCount(parts.length, 'starter procedure')} in ${await describeVault(db, amendments[0]?.vault_id ?? '')}`
      : `Import ${formatCount(parts.length, 'procedure')} from .heed/flows`;
  return {
    title: parts.length === 1 ? (parts[0]?.title ?? '') : groupTitle,
    text: [`Why\n${formatBlockquote(intent, '  ')}`, ...paragraphs].filter(Boolean).join('\n\n'),
    detail: { intent, parts } satisfies ProcedureCardDetail,
  };
}
