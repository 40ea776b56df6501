import { isTransientOutage } from '../../client/outage.ts';
import { isSandboxRefusal } from '../../client/sandbox.ts';
import type { Refusal } from '../../contract/refusal.ts';
import { escapeLine } from '../../core/text.ts';
import { printToStderr } from './output.ts';

export function reportOutage(outage: Refusal): void {
  const cause = escapeLine(outage.message);
  printToStderr(
    `${isTransientOutage(outage) || isSandboxRefusal(outage) ? cause : 'The daemon has stopped.'} This wait goes on when it is back.`,
  );
}
