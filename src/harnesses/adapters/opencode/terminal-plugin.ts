// The service does not know which sessions a terminal has open, so each terminal reports them.
import { TERMINAL_RPC, type CleanUp, type TerminalContext } from './api.ts';

const POLL_MS = 500;
/** The service unloads a directory's plugins when it restarts, and after an hour with no turn. A report loads them. */
const REPEAT_INTERVAL_MS = 3000;

export function setUpTerminal({ client, data, ui }: TerminalContext): CleanUp {
  /** A tab that is restored at start-up counts only once it has been shown. */
  const shownSessions = new Set<string>();
  let previous = { sessionsByDirectory: new Map<string, string[]>(), key: '', time: 0 };

  const listOpenSessions = (): string[] => {
    const { sessionID } = ui.router.current();
    const currentSession = sessionID && data.session.root(sessionID);
    if (currentSession) shownSessions.add(currentSession);
    const tabSessions = ui.tabs.list().map((tab) => tab.sessionID);
    return [...shownSessions].filter((session) => session === currentSession || tabSessions.includes(session));
  };

  const reportSessions = async (sessions: string[]): Promise<void> => {
    const sessionsByDirectory = Map.groupBy(sessions, (session) => data.session.get(session)?.location.directory ?? '');
    sessionsByDirectory.delete('');
    const key = JSON.stringify([...sessionsByDirectory]);
    if (key === previous.key && Math.abs(Date.now() - previous.time) < REPEAT_INTERVAL_MS) return;
    const directories = new Set([...previous.sessionsByDirectory.keys(), ...sessionsByDirectory.keys()]);
    previous = { sessionsByDirectory, key, time: Date.now() };
    // A report fails while the service is down, and for a directory that has no plugin.
    await Promise.allSettled(
      [...directories].map((directory) => {
        const report = { pid: process.pid, sessions: sessionsByDirectory.get(directory) ?? [] };
        return client.rpc(TERMINAL_RPC).report(report, { location: { directory } });
      }),
    );
  };

  const reportOpenSessions = (): void => void reportSessions(listOpenSessions());
  const timer = setInterval(reportOpenSessions, POLL_MS);
  // A new session must be reported before its first tool call.
  const stopListening = data.listen(reportOpenSessions);
  return () => {
    clearInterval(timer);
    stopListening();
  };
}
