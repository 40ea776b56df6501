import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const [, major, minor] = /(\d+)\.(\d+)/.exec(execFileSync('git', ['--version'], { encoding: 'utf8' })).map(Number);

export const hasReftable = major > 2 || minor >= 45;

/** External test vectors, which are stored next to the repository. */
export const FIXTURES_DIRECTORY = fileURLToPath(new URL('../../../shared/fixtures', import.meta.url));
export const hasFixtures = existsSync(FIXTURES_DIRECTORY);

/** The package has 416 MB, so it is not among the dependencies, which every installation from source downloads. */
const SCHEMA_DIRECTORY = join(tmpdir(), 'heed-schemas');
export const GITHUB_OPENAPI_PATH = join(
  SCHEMA_DIRECTORY,
  'node_modules/@octokit/openapi/generated/api.github.com.json',
);
export const hasGithubOpenapi = existsSync(GITHUB_OPENAPI_PATH);

const DEBIAN_POSTGRES_DIRECTORY = '/usr/lib/postgresql';

function findProgram(program) {
  const versions = existsSync(DEBIAN_POSTGRES_DIRECTORY) ? readdirSync(DEBIAN_POSTGRES_DIRECTORY) : [];
  const directories = [
    ...process.env.PATH.split(':'),
    '/usr/sbin',
    ...versions.map((version) => join(DEBIAN_POSTGRES_DIRECTORY, version, 'bin')),
  ];
  return directories.map((directory) => join(directory, program)).find((path) => existsSync(path));
}

export const hasProgram = (program) => findProgram(program) !== undefined;

export const natsServerPath = findProgram('nats-server');
export const initdbPath = findProgram('initdb');

export const pythonPath = findProgram('python3');
/** The headless shell has the same engine without the browser's own interface, which doubles the tests' CPU time. */
export const chromiumPath = findProgram('chromium-headless-shell') ?? findProgram('chromium');

/** The features that cannot be tested because a program is missing. */
export const missingPrograms = [
  !hasReftable && 'reftable repositories (needs git 2.45 or newer)',
  !chromiumPath && 'the Hub in a browser (needs chromium-headless-shell or chromium)',
  !pythonPath && 'the starters in a Python project (needs python3)',
  !hasGithubOpenapi &&
    `validation of GitHub's REST mock (needs npm install --prefix ${SCHEMA_DIRECTORY} @octokit/openapi)`,
  !natsServerPath && 'publishing to NATS (needs nats-server)',
  !initdbPath && "the store on PostgreSQL (needs PostgreSQL's server programs)",
].filter(Boolean);
