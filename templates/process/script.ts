import { failWatch, resolveWatch } from '../shared/report.ts';
import { loadState, saveState } from '../shared/state.ts';

export async function check({ pid }: { pid: number }): Promise<string> {
  const status = await proc.status();
  if (status.state === 'running') {
    await saveState({ name: status.name });
    return `Process ${pid} (${status.name}) is running`;
  }
  if (status.state === 'unknown')
    return failWatch(`Heed's daemon can no longer see process ${pid}, which may still be running`);
  const name = (await loadState<{ name: string }>())?.name;
  const hasRebooted = status.state === 'rebooted';
  return resolveWatch('met', {
    title: `Process ${pid} has exited${hasRebooted ? ', and the machine has restarted' : ''}`,
    lines: name ? [name] : [],
    data: { pid, rebooted: hasRebooted },
  });
}
