// Builds dist/: the CLI, the client, the sandbox worker, the Hub, and the bundled templates as unminified scripts.
import { createHash } from 'node:crypto';
import {
  chmodSync,
  cpSync,
  existsSync,
  globSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import * as rolldown from 'rolldown';
import { parse } from 'yaml';
import { buildHub } from './build-hub.js';
import { CHUNK_PACK_FILE } from '../src/core/chunk-pack.ts';
import { CHUNK_OPTIONS, deferImports, packChunks } from './chunk-pack.js';
import { LicenseCollector } from './licenses.js';

const rootDirectory = fileURLToPath(new URL('..', import.meta.url));
const outputDirectory = join(rootDirectory, 'dist');
rmSync(outputDirectory, { recursive: true, force: true });

const licenses = new LicenseCollector(rootDirectory);
/** Makes a bundle, and adds the packages in it to the licence notices. */
const build = (options) => rolldown.build({ ...options, plugins: [options.plugins, licenses.plugin] });

const nodeBuildOptions = {
  cwd: rootDirectory,
  platform: 'node',
  // The default entry point of jsonc-parser uses `require` calls that the bundler cannot resolve.
  resolve: { alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' } },
  // An optional native addon of pg, which Heed does not use.
  external: ['pg-native'],
};

const buildOutputOptions = (extension) => ({
  dir: outputDirectory,
  comments: { legal: true, annotation: false, jsdoc: false },
  entryFileNames: `[name].${extension}`,
  chunkFileNames: `chunks/[name]-[hash].${extension}`,
});

// CommonJS starts faster: an ESM import of a built-in evaluates every export, so node:http would load all of fetch.
const commonJsOutputOptions = {
  ...buildOutputOptions('cjs'),
  format: 'cjs',
  strict: true,
  dynamicImportInCjs: false,
  // V8 keeps a script's source in memory, at two bytes per character if any character is outside Latin-1.
  minify: { compress: false, mangle: false, codegen: { removeWhitespace: false, asciiOnly: true } },
};

const buildCommonJs = async (input, { plugins, transform, ...output } = {}) =>
  (
    await build({
      ...nodeBuildOptions,
      input,
      plugins,
      transform,
      preserveEntrySignatures: false,
      write: false,
      output: { ...commonJsOutputOptions, ...output },
    })
  ).output;

mkdirSync(outputDirectory);
const [entry] = await buildCommonJs({ heed: 'src/cli/entry.ts' });
writeFileSync(join(outputDirectory, entry.fileName), deferImports(entry.code));
chmodSync(join(outputDirectory, entry.fileName), 0o755);
const chunks = await buildCommonJs({ main: 'src/cli/main.ts' }, CHUNK_OPTIONS);
writeFileSync(join(outputDirectory, CHUNK_PACK_FILE), packChunks(chunks));
await build({ ...nodeBuildOptions, input: { client: 'src/client/index.ts' }, output: buildOutputOptions('js') });
await build({
  ...nodeBuildOptions,
  input: { 'spawn-worker': 'src/cli/commands/exec/spawn-worker.ts' },
  output: commonJsOutputOptions,
});

// A plugin runs in its harness's runtime, which may be Bun or an older Node.
for (const path of globSync('src/harnesses/adapters/*/plugin.ts', { cwd: rootDirectory }))
  await build({
    ...nodeBuildOptions,
    input: { [`plugins/${basename(dirname(path))}`]: path },
    transform: { target: 'node22' },
    output: buildOutputOptions('js'),
  });

// The daemon starts workers from this source in memory, so it must be a single file with no path dependencies.
const [worker] = await buildCommonJs(
  { sandbox: 'src/engine/sandbox/worker-main.ts' },
  { transform: { define: { 'import.meta.url': '"file:///sandbox.cjs"' } }, codeSplitting: false },
);
writeFileSync(join(outputDirectory, worker.fileName), deferImports(worker.code));
const wasmPath = fileURLToPath(import.meta.resolve('@jitl/quickjs-ng-wasmfile-release-sync/wasm'));
cpSync(wasmPath, join(outputDirectory, 'quickjs.wasm'));
licenses.addFile(wasmPath);

await buildHub(build, rootDirectory, join(outputDirectory, 'hub'));

const { 'shared-steps.yaml': sharedSteps, ...starters } = Object.fromEntries(
  readdirSync(join(rootDirectory, 'flows')).map((name) => [
    name,
    parse(readFileSync(join(rootDirectory, 'flows', name), 'utf8')),
  ]),
);
writeFileSync(join(outputDirectory, 'flows.json'), JSON.stringify({ sharedSteps, starters: Object.values(starters) }));

cpSync(join(rootDirectory, 'templates/heed-script.d.ts'), join(outputDirectory, 'heed-script.d.ts'));
for (const name of readdirSync(join(rootDirectory, 'templates'))) {
  const sourceDirectory = join(rootDirectory, 'templates', name);
  if (!existsSync(join(sourceDirectory, 'manifest.json'))) continue;
  const { output } = await build({
    cwd: join(rootDirectory, 'templates'),
    input: join(sourceDirectory, 'script.ts'),
    transform: { target: 'es2023' },
    write: false,
  });
  const targetDirectory = join(outputDirectory, 'templates', name);
  mkdirSync(targetDirectory, { recursive: true });
  // A script is a function body, so the export of `check` is replaced with a return statement.
  writeFileSync(
    join(targetDirectory, 'script.js'),
    output[0].code.replace(/export \{\s*check\s*\};\s*$/, 'return check(params);\n'),
  );
  cpSync(join(sourceDirectory, 'manifest.json'), join(targetDirectory, 'manifest.json'));
}

writeFileSync(join(outputDirectory, 'THIRD-PARTY-LICENSES.txt'), licenses.formatNotices());

// build.json is written last, so that an incomplete build has no build id.
const files = readdirSync(outputDirectory, { recursive: true, withFileTypes: true })
  .filter((entry) => entry.isFile())
  .map((entry) => relative(outputDirectory, join(entry.parentPath, entry.name)))
  .toSorted();
const contentHash = createHash('sha256');
for (const file of files) contentHash.update(file).update(readFileSync(join(outputDirectory, file)));
writeFileSync(
  join(outputDirectory, 'build.json'),
  JSON.stringify({ id: contentHash.digest('hex'), built_at: Date.now(), files }),
);
