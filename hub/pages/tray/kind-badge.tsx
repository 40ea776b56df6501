import { Badge, type Tone } from '../../components/index.ts';

const KIND_BADGES: Record<string, [label: string, tone: Tone]> = {
  template: ['Template', 'info'],
  template_proposal: ['Template', 'info'],
  job: ['Job', 'info'],
  bounds: ['Access', 'warn'],
  tools: ['Tools', 'warn'],
  procedure: ['Procedure', 'good'],
  step: ['Step', 'person'],
  abandoned_run: ['Abandoned', 'warn'],
  candidate: ['Suggestion', 'plain'],
};

export const KindBadge = ({ kind }: { kind: string }) => (
  <Badge tone={KIND_BADGES[kind]?.[1]}>{KIND_BADGES[kind]?.[0] ?? kind}</Badge>
);
