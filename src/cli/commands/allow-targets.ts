import { existsSync } from 'node:fs';
import { isHostName } from '../../contract/host-name.ts';
import { isLoopback } from '../../contract/locality.ts';
import { MAX_PORT } from '../../contract/port-target.ts';
import { Refusal } from '../../contract/refusal.ts';
import { expandUserPath } from '../../core/paths.ts';

/** Matches file extensions that are not top-level domains. */
const FILE_EXTENSION_PATTERN = /\.(log|txt|out|err|json|ya?ml|xml|csv|pid|lock|tmp)$/;
const ADDRESS_PATTERN = /^(?:https?:\/\/)?(\[::1]|::1$|[^/:]*)(?::([^/]*))?(?:\/.*)?$/i;

function parseHost(target: string): string | undefined {
  const name = (/^https:\/\/([^/]+)/i.exec(target)?.[1] ?? target).toLowerCase();
  return name.includes('.') && isHostName(name) && !FILE_EXTENSION_PATTERN.test(name) ? name : undefined;
}

/** Accepts `3000`, `:3000`, `localhost:3000` and a loopback URL. Throws for a loopback address without a valid port. */
function parsePort(target: string): number | undefined {
  const [, host = '', portText] = ADDRESS_PATTERN.exec(target.replace(/^:?(?=\d+$)/, 'localhost:')) ?? [];
  if (!isLoopback(host) && host !== '0.0.0.0') return undefined;
  if (portText === undefined)
    throw new Refusal(
      'invalid_params',
      `${host} is this machine, whose ports need no permission: heed watch port 3000 --path /health. Only --text needs one, for a server that \`heed exec\` did not start: heed allow localhost:3000`,
    );
  const port = Number(portText);
  if (/^\d+$/.test(portText) && port >= 1 && port <= MAX_PORT) return port;
  throw new Refusal('invalid_params', `The port in ${target} must be from 1 to ${MAX_PORT}.`);
}

/** A target that could also be a host or a port is a directory if one exists. */
export function parseTargets(targets: string[]): { roots: string[]; hosts: string[]; ports: number[] } {
  const bounds = { roots: [] as string[], hosts: [] as string[], ports: [] as number[] };
  for (const target of targets) {
    const address = existsSync(target) ? undefined : (parsePort(target) ?? parseHost(target));
    if (address === undefined) bounds.roots.push(expandUserPath(process.cwd(), target));
    else if (typeof address === 'number') bounds.ports.push(address);
    else bounds.hosts.push(address);
  }
  return bounds;
}
