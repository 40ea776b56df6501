import { resolveWatch, truncateText } from '../shared/report.ts';
import { loadState, saveState } from '../shared/state.ts';
import { listEarlierServerWarnings } from './earlier-server.ts';

export interface HealthParams {
  port: number;
  path: string;
  /** A status, or a class such as `2xx`. */
  status: string;
  text: string;
}

/** A command's server can be listening before its supervisor has reported the command's processes. */
const OWNERSHIP_GRACE_MS = 2000;

const ERROR_LABELS = {
  refused: 'is closed',
  dropped: 'accepts a connection and closes it without a response',
  timeout: 'accepts a connection and sends no response in time',
  not_http: 'answers with something other than HTTP',
};

const MISSING_TEXT_LABELS = {
  absent: 'without the text',
  truncated: 'without the text in the part of its body that arrived within the limits',
  unreadable: 'with a body that cannot be decompressed',
};

async function reportForeignServer(port: number, deniedAt: number | null): Promise<string> {
  const currentTime = await now();
  const remainingMs = (deniedAt ?? currentTime) + OWNERSHIP_GRACE_MS - currentTime;
  const reason = `Port ${port} belongs to a process that this project's \`heed exec\` did not start`;
  const command = `heed allow localhost:${port}`;
  if (remainingMs <= 0)
    return resolveWatch('failed', {
      title: `${reason}, so its text cannot be matched. Stop that process, or run: ${command}`,
      data: { port, reason: 'foreign_listener', command },
    });
  await saveState(deniedAt ?? currentTime);
  await again(Math.min(remainingMs, OWNERSHIP_GRACE_MS));
  return reason;
}

export async function reportHealth(
  { port, path, status: expectedStatus }: HealthParams,
  reply: LocalGetReply,
): Promise<string> {
  const deniedAt = await loadState<number>();
  if (reply.status !== null && reply.text === 'denied') return reportForeignServer(port, deniedAt);
  if (deniedAt !== null) await saveState(null);
  if (reply.status === null) return `Port ${port} ${ERROR_LABELS[reply.error]}`;

  const { status, tls, text: textResult } = reply;
  const summary = `GET ${truncateText(path, 80)} on port ${port}${tls ? ' (TLS)' : ''} returned ${status}`;
  if (!String(status).startsWith(expectedStatus.replace('xx', ''))) {
    const isRedirect = status >= 300 && status < 400;
    return `${summary}, not ${expectedStatus}${isRedirect ? '. Redirects are not followed' : ''}`;
  }
  if (textResult && textResult !== 'found' && textResult !== 'denied')
    return `${summary} ${MISSING_TEXT_LABELS[textResult]}`;
  return resolveWatch('met', {
    title: textResult ? `${summary} with the text` : summary,
    lines: listEarlierServerWarnings(),
    data: { port, state: 'open', path, status },
  });
}
