import { Blocks } from 'lucide';
import type { ListedVersion } from '../../../src/contract/operations/templates.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { AsyncContent, EmptyState, InlineText, Page, PAGE_SIZE, PaginatedList } from '../../components/index.ts';
import { useOperation } from '../../lib/load.ts';
import { buildHref, type PageProps } from '../../lib/router.ts';
import { formatLiveCount, ApprovalBadge, TemplatePage } from './template.tsx';

function VersionRow({ listedVersion }: { listedVersion: ListedVersion }) {
  const { package: name, version, state, purpose, bundled, is_template, live_count } = listedVersion;
  return (
    <li class="entry">
      <span class="entry-status template-status">
        <ApprovalBadge state={state} />
      </span>
      <div class="entry-text">
        <a class="entry-link" href={buildHref(['templates', name, String(version)])}>
          {name} <span class="muted">version {version}</span>
        </a>
        <p>
          <InlineText text={purpose} />
        </p>
      </div>
      <span class="entry-owner">{live_count > 0 && formatLiveCount(live_count)}</span>
      <span class="when">{bundled ? 'bundled' : is_template ? 'custom' : 'job'}</span>
    </li>
  );
}

function VersionList({ cursor }: { cursor: string | undefined }) {
  const empty = (
    <EmptyState title="No template is registered" icon={Blocks}>
      <code>heed init</code> adds the bundled ones, and <code>heed template new</code> starts your own.
    </EmptyState>
  );
  return (
    <Page title="Templates" subtitle="What agents may watch. An operator approves each version once.">
      <AsyncContent state={useOperation('package.versions', { limit: PAGE_SIZE, cursor })}>
        {({ versions, next_cursor }) => (
          <PaginatedList cursor={next_cursor} empty={empty}>
            {versions.map((listed) => (
              <VersionRow key={`${listed.package} ${listed.version}`} listedVersion={listed} />
            ))}
          </PaginatedList>
        )}
      </AsyncContent>
    </Page>
  );
}

export default function TemplatesPage({ segments: [name, version], query }: PageProps) {
  if (!name) return <VersionList cursor={query['cursor']} />;
  if (version && !/^[1-9]\d{0,8}$/.test(version))
    return (
      <Page title={name} breadcrumb={['Templates', buildHref(['templates'])]}>
        <EmptyState
          title="No such version"
          icon={Blocks}
          actions={
            <a class="button" href={buildHref(['templates', name])}>
              Open the newest version
            </a>
          }
        >
          A version is a whole number, and this address has “{escapeLine(version)}”.
        </EmptyState>
      </Page>
    );
  return <TemplatePage name={name} version={version ? Number(version) : undefined} query={query} />;
}
