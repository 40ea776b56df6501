// npm runs this before it packs the package, and twice when it installs the package from a git URL.
import { execFileSync } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';

const { env } = process;
const rootDirectory = realpathSync(join(import.meta.dirname, '..'));
const isRootDirectory = (path) => existsSync(path) && realpathSync(path) === rootDirectory;
// Stdout is reserved for the file name that `npm pack` prints.
const runProgram = (program, ...args) => execFileSync(program, args, { cwd: rootDirectory, stdio: ['ignore', 2, 2] });

// For a git URL, npm first runs `npm install` in a temporary clone. Only the run that follows needs to build.
if (env._PACOTE_NO_PREPARE_ && isRootDirectory(env.npm_config_local_prefix)) {
  // That `npm install` inherits --global, and the link that it then makes would outlive the clone.
  if (isRootDirectory(join(env.npm_config_global_prefix, 'lib/node_modules/heed'))) {
    console.error('To install Heed globally from a git URL, run: npm install -g --install-links URL');
    process.exit(1);
  }
  process.exit(0);
}

if (!existsSync(join(rootDirectory, 'node_modules/rolldown')))
  runProgram(
    'npm',
    'ci',
    '--global=false',
    '--prefix=.',
    '--include=dev',
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
  );
runProgram(process.execPath, 'scripts/build.js');
runProgram('node_modules/.bin/tsc', '-p', 'tsconfig.client.json');
