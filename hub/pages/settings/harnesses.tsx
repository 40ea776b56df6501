import { Plug } from 'lucide';
import { useState } from 'preact/hooks';
import type { Finding } from '../../../src/contract/operations/harnesses.ts';
import type { ListedProject } from '../../../src/contract/operations/projects.ts';
import { NOT_CONNECTED_MARKER } from '../../../src/contract/text-markers.ts';
import { escapeLine } from '../../../src/core/text.ts';
import {
  AsyncContent,
  Badge,
  DetailRow,
  EmptyState,
  InlineText,
  Pager,
  Section,
  slicePage,
  type Tone,
} from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { formatHarness } from '../../lib/harness-titles.ts';
import { useLoad, useOperation } from '../../lib/load.ts';
import { getVaultLabel } from '../../lib/vault-labels.ts';

const STATE_TONES: Record<Finding['state'], Tone> = { ok: 'good', note: 'warn', unknown: 'plain', fault: 'bad' };
const TRAILING_COMMAND_PATTERN = /(?<=: )heed [^`]+$/;

function ProjectHealth({
  project: { project, vault_id },
  checkNumber,
}: {
  project: ListedProject;
  checkNumber: number;
}) {
  // The result depends on files, whose changes the daemon's change feed does not report.
  const state = useLoad(checkNumber, () => callOperation('harness.check', { project }), { isLive: false });
  return (
    <Section title={getVaultLabel({ vault_id, root: project })}>
      <AsyncContent state={state}>
        {({ checks }) =>
          checks.length === 0 ? (
            <p class="card muted">
              No harness was found. Run <code>heed connect</code> in {escapeLine(project)}.
            </p>
          ) : (
            <ul class="rows harness-checks">
              {checks.map(({ name, state: findingState, detail }) => (
                <DetailRow
                  lead={
                    <Badge tone={STATE_TONES[findingState]}>
                      {detail.startsWith(NOT_CONNECTED_MARKER) ? 'not connected' : findingState}
                    </Badge>
                  }
                  title={formatHarness(name)}
                  detail={<InlineText text={detail.replace(TRAILING_COMMAND_PATTERN, '`$&`')} />}
                />
              ))}
            </ul>
          )
        }
      </AsyncContent>
    </Section>
  );
}

export function HarnessSettings() {
  const [checkNumber, setCheckNumber] = useState(0);
  return (
    <AsyncContent state={useOperation('project.list', {})}>
      {({ projects }) => {
        if (projects.length === 0)
          return (
            <EmptyState title="No projects" icon={Plug}>
              Run <code>heed init</code> and then <code>heed connect</code> in a repository.
            </EmptyState>
          );
        const { rows, nextCursor } = slicePage(projects);
        return (
          <div class="settings-sections">
            <div class="section-head">
              <p class="muted">
                Whether each harness runs Heed's hooks in the main checkout. <code>heed doctor</code> also checks a
                worktree, your shell and its conversations.
              </p>
              <button type="button" onClick={() => setCheckNumber(checkNumber + 1)}>
                Check again
              </button>
            </div>
            {rows.map((project) => (
              <ProjectHealth key={project.project} project={project} checkNumber={checkNumber} />
            ))}
            <Pager cursor={nextCursor} rowCount={rows.length} />
          </div>
        );
      }}
    </AsyncContent>
  );
}
