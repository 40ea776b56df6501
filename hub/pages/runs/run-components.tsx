import type { RunRecord, StepState } from '../../../src/contract/run.ts';
import { escapeLine } from '../../../src/core/text.ts';
import { Badge, type Tone } from '../../components/index.ts';
import { buildHref } from '../../lib/router.ts';
import { ExternalLink, isWebUrl } from '../procedures/markdown.tsx';

export interface RunRef {
  vault_id: string;
  run_id: string;
}

const RUN_TONES: Record<RunRecord['status'], Tone> = {
  pending: 'plain',
  in_progress: 'info',
  blocked: 'warn',
  done: 'good',
  abandoned: 'plain',
};

/** The tone, icon and description of each display status of a step. */
export const STEP_STYLES = {
  observed: ['good', '✓', 'Heed saw it'],
  attested: ['info', '✓', "On an agent's word"],
  reviewed: ['person', '✓', 'A person signed'],
  unverified: ['plain', '✓', 'It needed no proof'],
  skipped: ['plain', '–', ''],
  stale: ['bad', '!', ''],
  blocked: ['warn', '…', ''],
  in_progress: ['info', '→', ''],
  pending: ['plain', '', ''],
} as const satisfies Record<string, [Tone, string, string]>;

const isStepFinished = ({ status }: StepState): boolean => status === 'done' || status === 'skipped';

export function getStepDisplayStatus(run: RunRecord, state: StepState): keyof typeof STEP_STYLES {
  if (state.stale) return 'stale';
  if (state.status === 'done') return state.proof ?? 'unverified';
  // Release 0.1.0 left the current step of an abandoned run as it was.
  return run.status === 'abandoned' && state.status !== 'skipped' ? 'pending' : state.status;
}

export const countFinishedSteps = ({ step_states }: RunRecord): number => step_states.filter(isStepFinished).length;

/** Returns -1 for a run that has ended. */
export const findCurrentIndex = ({ status, step_states }: RunRecord): number =>
  status === 'abandoned' ? -1 : step_states.findIndex((state) => !isStepFinished(state));

export function RunBadge({ run }: { run: RunRecord }) {
  const { waiting } = run.step_states[findCurrentIndex(run)] ?? {};
  if (waiting?.on === 'person') return <Badge tone="person">needs a person</Badge>;
  return <Badge tone={RUN_TONES[run.status]}>{waiting ? 'waiting' : run.status.replace('_', ' ')}</Badge>;
}

/** Links a pointer to a web page, a watch or a tray item. Any other pointer is shown as code. */
export function PointerLink({ pointer }: { pointer: string }) {
  if (isWebUrl(pointer)) return <ExternalLink href={pointer}>{escapeLine(pointer)}</ExternalLink>;
  const [, kind, id = ''] = /^(watch|proposal):(\S+)$/.exec(pointer) ?? [];
  if (!kind) return <code>{escapeLine(pointer)}</code>;
  return (
    <a class="link" href={buildHref([kind === 'watch' ? 'watches' : 'tray', id])} title={pointer}>
      {kind === 'watch' ? 'the watch' : 'the decision in the tray'}
    </a>
  );
}
