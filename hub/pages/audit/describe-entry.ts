import { formatPortTarget } from '../../../src/contract/port-target.ts';
import type { Reply } from '../../../src/contract/operations/index.ts';
import { formatCount } from '../../../src/core/text.ts';
import { buildHref } from '../../lib/router.ts';
import { findVaultLabel, type Vault } from '../../lib/vault-labels.ts';
import { describePolicy } from '../settings/policy-fields.ts';

export type AuditEntry = Reply<'audit.list'>['entries'][number];

/** Plain text, or the link to the entry's subject. */
export type SentencePart = string | { text: string; href: string };

/** The fields that an entry's `detail` may have. Entries of earlier releases lack some. */
type AuditDetail = Partial<
  Record<'title' | 'name' | 'role' | 'to' | 'used_for', string> &
    Record<'roots' | 'hosts' | 'tools', string[]> & { ports: number[]; version: number; stopped: number }
>;

interface EntryContext {
  subject: string;
  detail: AuditDetail;
  vaults: Vault[];
}

type Describer = (context: EntryContext) => SentencePart[];

const linkToSettings = (text: string, tab = '', vault?: string): SentencePart => ({
  text,
  href: buildHref(['settings'], { tab, vault }),
});
const linkToVault = ({ subject, vaults }: EntryContext, tab = ''): SentencePart =>
  linkToSettings(findVaultLabel(vaults, subject), tab, tab && subject);

const describePrincipalAction =
  (verb: string): Describer =>
  ({ subject, detail: { name = subject, role } }) => [
    `${verb} `,
    { text: name, href: buildHref(['people']) },
    role ? ` (${role})` : '',
  ];

const describeDecision =
  (verb: string): Describer =>
  ({ subject, detail }) => [
    `${verb} `,
    { text: detail.title ?? 'a personal request', href: buildHref(['tray', subject]) },
  ];

const describeWatchAction =
  (verb: string): Describer =>
  ({ subject }) => [
    `${verb} `,
    { text: `a watch of ${subject.replace(/_[0-9a-f]{16}$/, '')}`, href: buildHref(['watches', subject]) },
  ];

/** `subject` is `NAME@VERSION`. */
const describeVersionAction =
  (verb: string): Describer =>
  ({ subject, detail: { stopped } }) => {
    const [name = '', version] = subject.split('@');
    return [
      `${verb} version ${version} of `,
      { text: name, href: buildHref(['templates', name]) },
      stopped ? `, which stopped ${formatCount(stopped, 'watch', 'watches')}` : '',
    ];
  };

const describeBoundsChange =
  (verb: string): Describer =>
  (context) => {
    const { roots = [], hosts = [], ports = [] } = context.detail;
    const targets = [...roots, ...hosts, ...ports.map(formatPortTarget)].join(', ') || 'directories or hosts';
    return hosts.length > 0 || context.subject === 'hosts'
      ? [`${verb} `, linkToSettings(targets), ' for every project']
      : [`${verb} ${targets} for `, linkToVault(context)];
  };

const describeToolChange =
  (verb: string): Describer =>
  (context) => [`${verb} the tools ${context.detail.tools?.join(', ')} in `, linkToVault(context, 'policies')];

const DESCRIBERS: Record<string, Describer> = {
  'tray.approve': describeDecision('approved'),
  'tray.reject': describeDecision('rejected'),
  'tray.dismiss': describeDecision('dismissed'),
  'principal.add': describePrincipalAction('added'),
  'principal.remove': describePrincipalAction('removed'),
  'token.issue': describePrincipalAction('issued a new token to'),
  'token.rotate': describePrincipalAction('replaced the token of'),
  'token.revoke': describePrincipalAction('revoked the token of'),
  'passphrase.change': () => ['set a new passphrase'],
  'passphrase.reset': () => ['reset their passphrase with the recovery code'],
  'gate.open': ({ subject }) => ['opened the gate ', linkToSettings(subject, 'gates')],
  'gate.close': ({ subject }) => ['closed the gate ', linkToSettings(subject, 'gates')],
  'bounds.allow': describeBoundsChange('allowed'),
  'bounds.remove': describeBoundsChange('stopped allowing'),
  'project.init': ({ subject }) => ['set up the project ', linkToSettings(subject)],
  'project.move': ({ subject, detail }) => [`moved the project ${subject} to `, linkToSettings(detail.to ?? '')],
  'project.remove': ({ subject }) => [`removed the project ${subject}`],
  'vault.add': (context) => ['added the vault ', linkToVault(context, 'policies')],
  'vault.allow': describeToolChange('allowed'),
  'vault.disallow': describeToolChange('stopped allowing'),
  'vault.policy': (context) => [
    'changed the policy of ',
    linkToVault(context, 'policies'),
    `: ${describePolicy(context.detail as never)}`,
  ],
  'credential.set': ({ subject, detail }) => [
    'set the credential ',
    linkToSettings(subject, 'credentials'),
    detail.used_for ? `, used for ${detail.used_for}` : '',
  ],
  'credential.remove': ({ subject }) => [`removed the credential ${subject}`],
  'notify.set': ({ subject }) =>
    subject === 'off'
      ? ['turned off ', linkToSettings('the outgoing webhook', 'webhook')]
      : ['set ', linkToSettings('the outgoing webhook', 'webhook'), ` to ${subject}`],
  'package.approve': describeVersionAction('approved'),
  'package.revoke': describeVersionAction('revoked'),
  'flow.install': describeVersionAction('installed'),
  'flow.instance.ensure': describeWatchAction('started'),
  'flow.instance.remove': describeWatchAction('removed'),
  'flow.instance.end': describeWatchAction('ended'),
  'flow.disable': describeWatchAction('disabled'),
  'flow.enable': describeWatchAction('enabled'),
  'command.kill': ({ subject }) => [`stopped the command run ${subject}`],
  'store.restore': ({ subject }) => [`restored the backup ${subject}`],
};

/** Returns the predicate of a sentence whose subject is the entry's actor. */
export function describeAuditEntry({ action, subject, detail }: AuditEntry, vaults: Vault[]): SentencePart[] {
  return (
    DESCRIBERS[action]?.({ subject, detail: (detail ?? {}) as AuditDetail, vaults }) ?? [
      `called ${action} on ${subject}`,
    ]
  );
}
