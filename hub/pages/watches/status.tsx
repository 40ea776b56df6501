import { Ban, Check, CircleMinus, Clock, Hourglass, Pause, TriangleAlert, X, type IconNode } from 'lucide';
import type { WaitStatus } from '../../../src/contract/operations/watches.ts';
import { Badge, Icon, type Tone } from '../../components/index.ts';

export interface StatusStyle {
  label: string;
  tone: Tone;
  icon: IconNode;
}

export const WAIT_STYLES: Record<WaitStatus, StatusStyle> = {
  waiting: { label: 'waiting', tone: 'info', icon: Hourglass },
  met: { label: 'met', tone: 'good', icon: Check },
  failed: { label: 'failed', tone: 'bad', icon: X },
  failing: { label: 'failing', tone: 'warn', icon: TriangleAlert },
  disabled: { label: 'disabled', tone: 'plain', icon: Pause },
  revoked: { label: 'revoked', tone: 'warn', icon: Ban },
  expired: { label: 'expired', tone: 'plain', icon: Clock },
  ended: { label: 'ended', tone: 'plain', icon: CircleMinus },
};

export const StatusBadge = ({ label, tone, icon }: StatusStyle) => (
  <Badge tone={tone}>
    <Icon icon={icon} size={12} /> {label}
  </Badge>
);

export const WaitBadge = ({ status }: { status: WaitStatus }) => <StatusBadge {...WAIT_STYLES[status]} />;
