import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { encryptSecret, decryptSecret } from '../access/secrets.ts';
import type { Home } from '../client/home.ts';

const DATA_FILE = 'environment.enc';
/** Separate from secrets.key, which is overwritten when it is copied between a cluster's homes. */
const KEY_FILE = 'environment.key';

const PROXY_VARIABLES = ['HTTPS_PROXY', 'NO_PROXY'];
const PATH_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'];
const NETWORK_VARIABLES = [...PROXY_VARIABLES, ...PATH_VARIABLES, 'SSL_CERT_DIR', 'NODE_USE_SYSTEM_CA'];

/** An empty value marks a variable that the daemon needs and that has no saved value. */
type Variables = Record<string, string>;

const readKey = (home: Home): Buffer => Buffer.from(home.read(KEY_FILE)?.trim() ?? '', 'hex');

function readVariables(home: Home): Variables {
  const ciphertext = home.read(DATA_FILE);
  if (ciphertext === undefined) return {};
  const text = decryptSecret(readKey(home), DATA_FILE, ciphertext);
  if (text !== undefined) return JSON.parse(text) as Variables;
  throw new Error(
    `${home.getPath(DATA_FILE)} cannot be decrypted with ${KEY_FILE}. Delete both files, then run \`heed init\` in a shell that has your network settings.`,
  );
}

/** Encrypted, because it holds tokens, and a proxy's URL can hold a password. */
function updateVariables(home: Home, update: (saved: Variables) => [name: string, value: string][]): void {
  const saved = readVariables(home);
  const text = JSON.stringify(Object.fromEntries(update(saved).toSorted(([a], [b]) => (a < b ? -1 : 1))));
  if (text === JSON.stringify(saved)) return;
  if (readKey(home).length === 0) home.write(KEY_FILE, `${randomBytes(32).toString('hex')}\n`);
  home.write(DATA_FILE, encryptSecret(readKey(home), DATA_FILE, text));
}

function getVariable(env: NodeJS.ProcessEnv, name: string): string | undefined {
  const value = (PROXY_VARIABLES.includes(name) ? env[name.toLowerCase()] : undefined) ?? env[name];
  return value && PATH_VARIABLES.includes(name) ? resolve(value) : value;
}

/** The saved variables that have a value. */
export function readSavedEnvironment(home: Home): Variables {
  return Object.fromEntries(Object.entries(readVariables(home)).filter(([, value]) => value !== ''));
}

/** For set-up commands: saves the shell's network settings and refreshes credentials. An empty value clears one. */
export function saveEnvironment(home: Home, env: NodeJS.ProcessEnv): void {
  updateVariables(home, (saved) =>
    [...new Set([...NETWORK_VARIABLES, ...Object.keys(saved)])]
      .map((name): [string, string] => [name, getVariable(env, name) ?? saved[name] ?? ''])
      .filter(([name, value]) => value !== '' || !NETWORK_VARIABLES.includes(name)),
  );
}

/** For the daemon: `names` are all the variables that hold its credentials. Those no longer named are erased. */
export function saveCredentialVariables(home: Home, names: string[], env: NodeJS.ProcessEnv): void {
  updateVariables(home, (saved) => [
    ...Object.entries(saved).filter(([name]) => NETWORK_VARIABLES.includes(name)),
    ...names.map((name): [string, string] => [name, env[name] || (saved[name] ?? '')]),
  ]);
}
