import { Ban, Check, Eye, Hourglass } from 'lucide';
import { useEffect } from 'preact/hooks';
import type { Reply } from '../../../src/contract/operations/index.ts';
import type { ApprovalState } from '../../../src/contract/operations/templates.ts';
import { formatCount } from '../../../src/core/text.ts';
import { AsyncContent, Button, CodeBlock, EmptyState, InlineText, Page, Tabs } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useOperation } from '../../lib/load.ts';
import { buildHref, navigate, type Query } from '../../lib/router.ts';
import { CardText } from '../tray/card-text.tsx';
import { StatusBadge, type StatusStyle } from '../watches/status.tsx';
import { WatchList } from '../watches/watch-list.tsx';

type Card = Reply<'package.card'>;

const APPROVAL_STYLES: Record<ApprovalState, StatusStyle> = {
  approved: { label: 'approved', tone: 'good', icon: Check },
  pending: { label: 'pending', tone: 'warn', icon: Hourglass },
  revoked: { label: 'revoked', tone: 'bad', icon: Ban },
};

export const ApprovalBadge = ({ state }: { state: ApprovalState }) => <StatusBadge {...APPROVAL_STYLES[state]} />;

export const formatLiveCount = (count: number): string => formatCount(count, 'live watch', 'live watches');

function ApprovalButton({ card, liveCount }: { card: Card; liveCount: number }) {
  const { package: name, version, code_hash, state } = card;
  async function revokeVersion(): Promise<string> {
    const { stopped } = await callOperation('package.revoke', { package: name, version });
    return `Revoked. ${formatLiveCount(stopped)} stopped.`;
  }
  const stopText = liveCount > 0 ? `${formatLiveCount(liveCount)} will stop, and each agent is woken and told. ` : '';
  return state === 'approved' ? (
    <Button
      key="revoke"
      operation="package.revoke"
      variant="danger"
      confirmMessage={`Revoke version ${version} of ${name}?`}
      confirmDetail={`${stopText}No new watch can use this version.`}
      onClick={revokeVersion}
    >
      Revoke
    </Button>
  ) : (
    <Button
      key="approve"
      operation="package.approve"
      confirmMessage={`Approve version ${version} of ${name}?`}
      confirmDetail="Every agent may then use it as its card describes, without asking."
      onClick={() => callOperation('package.approve', { package: name, version, code_hash }).then(() => 'Approved.')}
    >
      Approve
    </Button>
  );
}

function TabContent({ card, query: { show: tab, cursor } }: { card: Card; query: Query }) {
  if (tab === 'script' || tab === 'manifest') return <CodeBlock text={card[tab]} />;
  if (tab !== 'watches') return <CardText text={card.text} />;
  const empty = (
    <EmptyState title="No live watch uses this version" icon={Eye}>
      An agent sets one with <code>heed watch {card.package}</code>.
    </EmptyState>
  );
  return (
    <WatchList request={{ template: card.package, version: card.version, status: 'live', cursor }} empty={empty} />
  );
}

export function TemplatePage({ name, version, query }: { name: string; version: number | undefined; query: Query }) {
  const state = useOperation('package.card', { package: name, version });
  const versions = useOperation('package.versions', { package: name }).data?.versions;
  const card = state.data;
  const liveCount = versions?.find((listed) => listed.version === card?.version)?.live_count ?? 0;
  const openVersion = (selectedVersion: string): void =>
    navigate(buildHref(['templates', name, selectedVersion], { show: query['show'] }), { replace: true });
  // Otherwise a version that is registered meanwhile would replace the one that the user is about to approve.
  useEffect(() => {
    if (version === undefined && card) openVersion(String(card.version));
  }, [version, card]);
  return (
    <Page
      title={name}
      breadcrumb={['Templates', buildHref(['templates'])]}
      subtitle={
        card && (
          <>
            <ApprovalBadge state={card.state} /> <InlineText text={card.purpose} />
          </>
        )
      }
      actions={
        versions?.[0] && (
          <>
            <select
              aria-label="Version"
              value={version ?? versions[0]?.version}
              onChange={(event) => openVersion(event.currentTarget.value)}
            >
              {versions.map((listed) => (
                <option value={listed.version}>
                  Version {listed.version} ({listed.state})
                </option>
              ))}
            </select>
            {card && <ApprovalButton card={card} liveCount={liveCount} />}
          </>
        )
      }
    >
      <AsyncContent state={state}>
        {(loadedCard) => (
          <>
            <Tabs
              name="show"
              options={[
                ['', 'Card'],
                ['script', 'Script'],
                ['manifest', 'Manifest'],
                ['watches', liveCount > 0 ? `Live watches (${liveCount.toLocaleString('en')})` : 'Live watches'],
              ]}
            />
            <TabContent card={loadedCard} query={query} />
          </>
        )}
      </AsyncContent>
    </Page>
  );
}
