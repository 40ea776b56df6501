import type { Command } from 'commander';
import type { Connection } from '../../client/connection.ts';
import { resolveWorkspaceRoot } from '../../client/project.ts';
import { syncCheckoutAndListWarnings } from '../../client/sync-checkout.ts';
import { formatRelativeTime } from '../../client/format/watches.ts';
import type { TrayItem } from '../../contract/operations/tray.ts';
import { escapeLine } from '../../core/text.ts';
import { authenticatePerson, requireConfirmation } from '../identity.ts';
import { addPersonCommand, printResult, type CommonOptions } from '../terminal/output.ts';
import { withProgress } from '../terminal/progress.ts';

function formatHeading({ id, title, requested_by, created_at }: TrayItem): string {
  return `${id}  ${escapeLine(title)}\n  from ${escapeLine(requested_by?.name ?? 'Heed')}, ${formatRelativeTime(created_at)}`;
}

const formatCard = (item: TrayItem): string => `${formatHeading(item)}\n\n${item.text}`;

export function addTrayCommands(program: Command, connection: Connection): void {
  addPersonCommand(program, 'tray [id]', "list what waits for a person's decision, or show one card").action(
    async (id: string | undefined, options: CommonOptions) => {
      const token = connection.findAgentToken(process.cwd());
      if (token)
        await syncCheckoutAndListWarnings(
          connection.createCall(token),
          resolveWorkspaceRoot(connection, process.cwd()),
        );
      const call = await authenticatePerson(connection, options);
      const reply = await call('tray.list', { id });
      const text = reply.items.map(id ? formatCard : formatHeading).join('\n');
      const hint = `\n\n${id ? '' : '`heed tray ID` shows a card. '}Decide with \`heed approve ID\` or \`heed reject ID\`.`;
      await printResult(options, reply, text ? text + hint : `Nothing is waiting${id ? ` under ${id}` : ''}.`);
    },
  );

  for (const [verb, approve] of [
    ['approve', true],
    ['reject', false],
  ] as const) {
    addPersonCommand(program, `${verb} <id>`, `${verb} an item in the tray`)
      .option('--reason <text>', 'tell whoever asked why')
      .action(async (id: string, options: CommonOptions & { reason?: string }) => {
        const call = await authenticatePerson(connection, options);
        const [item] = (await call('tray.list', { id })).items;
        if (item && approve) await requireConfirmation(options, formatCard(item), 'Approve this?');
        // One item can import thousands of procedures.
        const reply = await withProgress('Applying the decision', () =>
          call('tray.decide', { id, approve, reason: options.reason, revision: item?.revision }),
        );
        await printResult(options, reply, `${approve ? 'Approved' : 'Rejected'}: ${escapeLine(reply.title)}`);
      });
  }
}
