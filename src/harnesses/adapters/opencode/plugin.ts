// Runs in opencode's background service, and in each of its terminals.
import { claimInstance } from '../../plugin/claim-instance.ts';
import type { CleanUp, ServiceContext, TerminalContext } from './api.ts';
import { setUpService } from './service-plugin.ts';
import { setUpTerminal } from './terminal-plugin.ts';

export default async function setUpPlugin(
  api: { service: ServiceContext } | { terminal: TerminalContext },
  launcher: string,
): Promise<CleanUp | undefined> {
  const release = claimInstance('service' in api ? api.service.location.directory : 'terminal');
  if (!release) return undefined;
  try {
    const cleanUp = 'service' in api ? await setUpService(api.service, launcher) : setUpTerminal(api.terminal);
    return () => {
      release();
      return cleanUp();
    };
  } catch (error) {
    release();
    throw error;
  }
}
