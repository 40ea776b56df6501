import type { Reply } from '../../contract/operations/index.ts';
import { formatWarning } from '../../procedures/format/warnings.ts';
import { describePendingApproval } from './watches.ts';

export const describeProposal = ({ proposal_id, warnings = [] }: Reply<'procedure.propose'>): string =>
  [...warnings.map(formatWarning), describePendingApproval(proposal_id)].join('\n');
