import { FolderGit2 } from 'lucide';
import type { AllowedDirectory } from '../../../src/contract/operations/bounds.ts';
import type { Reply } from '../../../src/contract/operations/index.ts';
import type { ListedProject } from '../../../src/contract/operations/projects.ts';
import { formatPortTarget } from '../../../src/contract/port-target.ts';
import { escapeLine, quoteShellArgument } from '../../../src/core/text.ts';
import {
  ArrayList,
  AsyncContent,
  Badge,
  Button,
  DetailRow,
  EmptyState,
  Pager,
  Section,
  slicePage,
} from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad } from '../../lib/load.ts';
import { getVaultLabel } from '../../lib/vault-labels.ts';
import { AllowButton, RemoveBoundButton } from './allow-bounds.tsx';

type Bounds = Reply<'bounds.list'>;

const SOURCE_DESCRIPTIONS: Record<AllowedDirectory['source'], string> = {
  checkout: 'Main checkout',
  git_directory: 'Git directory',
  worktree: 'Worktree',
  logs: 'Logs of heed exec',
  person: 'Allowed by an operator',
};

function DirectoryRow({ directory: { vault_id, path, source, is_readable } }: { directory: AllowedDirectory }) {
  return (
    <DetailRow title={<code>{escapeLine(path)}</code>} detail={SOURCE_DESCRIPTIONS[source]}>
      {!is_readable && <Badge tone="warn">now part of another project</Badge>}
      {source === 'person' && <RemoveBoundButton target={path} request={{ vault_id, roots: [path] }} />}
    </DetailRow>
  );
}

function ProjectSection({
  project: { project, vault_id, exists },
  bounds,
}: {
  project: ListedProject;
  bounds: Bounds;
}) {
  const name = getVaultLabel({ vault_id, root: project });
  async function removeProject(): Promise<string> {
    const { warnings } = await callOperation('project.remove', { project });
    return [`Removed ${name}.`, ...warnings].join(' ');
  }
  const actions = (
    <>
      <AllowButton field="roots" vaultId={vault_id} />
      <AllowButton field="ports" vaultId={vault_id} />
      <Button
        operation="project.remove"
        variant="danger"
        label={`Remove project ${name}`}
        confirmMessage={`Remove the project ${name}?`}
        confirmDetail="This removes its agent and inbox, ends its watches and abandons its open runs. The directory and the procedures are not changed."
        onClick={removeProject}
      >
        Remove project
      </Button>
    </>
  );
  const entries = [...bounds.directories, ...bounds.ports].filter((entry) => entry.vault_id === vault_id);
  return (
    <Section title={name} actions={actions}>
      {!exists && (
        <p class="callout warn">
          Its directory is missing. If it has moved, run{' '}
          <code>heed projects move {escapeLine(quoteShellArgument(project))} NEW</code>, which also repairs its
          worktrees.
        </p>
      )}
      <ArrayList items={entries} cursorName={`vault-${vault_id}`} empty={null}>
        {(entry) =>
          'path' in entry ? (
            <DirectoryRow key={entry.path} directory={entry} />
          ) : (
            <DetailRow
              key={entry.port}
              title={<code>{formatPortTarget(entry.port)}</code>}
              detail="Watches may search its responses"
            >
              <RemoveBoundButton target={formatPortTarget(entry.port)} request={{ vault_id, ports: [entry.port] }} />
            </DetailRow>
          )
        }
      </ArrayList>
    </Section>
  );
}

const HostSection = ({ hosts }: { hosts: string[] }) => (
  <Section title="Hosts, for every project" actions={<AllowButton field="hosts" />}>
    <ArrayList
      items={hosts}
      cursorName="hosts"
      empty={<p class="card muted">No host is allowed, so a url watch can fetch nothing.</p>}
    >
      {(host) => (
        <DetailRow key={host} title={<code>{host}</code>}>
          <RemoveBoundButton target={host} request={{ hosts: [host] }} />
        </DetailRow>
      )}
    </ArrayList>
  </Section>
);

const loadProjects = () => Promise.all([callOperation('project.list', {}), callOperation('bounds.list', {})]);

export function ProjectSettings() {
  return (
    <AsyncContent state={useLoad('projects', loadProjects)}>
      {([{ projects }, bounds]) => {
        const { rows, nextCursor } = slicePage(projects);
        return (
          <div class="settings-sections">
            {projects.length === 0 ? (
              <EmptyState title="No projects" icon={FolderGit2}>
                Run <code>heed init</code> in a repository to add it.
              </EmptyState>
            ) : (
              <p class="muted">
                A project's watches can read only what is listed under it. <code>heed init</code> adds a project.
              </p>
            )}
            {rows.map((project) => (
              <ProjectSection key={project.project} project={project} bounds={bounds} />
            ))}
            <Pager cursor={nextCursor} rowCount={rows.length} />
            <HostSection hosts={bounds.hosts} />
          </div>
        );
      }}
    </AsyncContent>
  );
}
