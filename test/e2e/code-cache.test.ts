import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { CHUNK_PACK_FILE, ChunkPack } from '../../src/core/chunk-pack.ts';
import { BUILD, getBuiltFilePath, VERSION } from '../../src/core/installation.ts';
import { createCliFixture, createInitializedCliFixture } from '../support/cli-fixture.ts';
import { createDirectory, writeTestFile } from '../support/files.ts';

const VERSION_OUTPUT = { status: 0, stdout: `${VERSION}\n`, stderr: '' };

function useHomeCache({ env }) {
  delete env.NODE_COMPILE_CACHE;
}

function createHomeCacheFixture() {
  const heed = createCliFixture();
  useHomeCache(heed);
  const cacheDirectory = join(heed.home, 'code-cache');
  const findMainEntry = () => {
    const buildDirectory = join(cacheDirectory, BUILD.id);
    return join(
      buildDirectory,
      readdirSync(buildDirectory).find((name) => name.startsWith('main-')),
    );
  };
  return { ...heed, cacheDirectory, findMainEntry };
}

test('a command saves its bytecode in the home, and the next one accepts it', async () => {
  const { home, run, findMainEntry } = createHomeCacheFixture();
  createDirectory(home);
  await run(['--version']);
  const { ino, mode } = statSync(findMainEntry());
  expect(mode & 0o777).toBe(0o600);
  expect(await run(['--version'])).toEqual(VERSION_OUTPUT);
  expect(statSync(findMainEntry()).ino).toBe(ino);
});

test('a truncated entry is replaced', async () => {
  const { home, run, findMainEntry } = createHomeCacheFixture();
  createDirectory(home);
  await run(['--version']);
  writeFileSync(findMainEntry(), readFileSync(findMainEntry()).subarray(0, 1000));
  expect(await run(['--version'])).toEqual(VERSION_OUTPUT);
  expect(statSync(findMainEntry()).size).toBeGreaterThan(1000);
});

test('the entries of other builds are removed', async () => {
  const { run, cacheDirectory } = createHomeCacheFixture();
  writeTestFile(join(cacheDirectory, 'other-build/entry'));
  await run(['--version']);
  expect(readdirSync(cacheDirectory)).toEqual([BUILD.id]);
});

test('the cache does not create a home', async () => {
  const { home, run } = createHomeCacheFixture();
  expect(await run(['--version'])).toEqual(VERSION_OUTPUT);
  expect(existsSync(home)).toBe(false);
});

test('a command works if the cache cannot be written', async () => {
  const { run, cacheDirectory } = createHomeCacheFixture();
  writeTestFile(cacheDirectory, 'not a directory');
  expect(await run(['--version'])).toEqual(VERSION_OUTPUT);
});

test('NODE_DISABLE_COMPILE_CACHE disables the cache', async () => {
  const { home, run } = createHomeCacheFixture();
  createDirectory(home);
  expect(await run(['--version'], { env: { NODE_DISABLE_COMPILE_CACHE: '1' } })).toEqual(VERSION_OUTPUT);
  expect(readdirSync(home)).toEqual([]);
});

test('a restarted daemon and its sandbox worker accept the saved bytecode', async () => {
  const { home, run } = await createInitializedCliFixture(useHomeCache);
  const buildDirectory = join(home, 'code-cache', BUILD.id);
  const listInodes = () =>
    readdirSync(buildDirectory)
      .filter((name) => /^(serve-|sandbox\.)/.test(name))
      .map((name) => statSync(join(buildDirectory, name)).ino);
  await run(['watch', 'file', 'first.log']);
  await run(['stop']);
  await expect.poll(listInodes).toHaveLength(2);
  const inodes = listInodes();
  expect((await run(['watch', 'file', 'second.log'])).stdout).toContain('second.log does not exist');
  await run(['stop']);
  expect(listInodes()).toEqual(inodes);
});

/** Lists the chunks that have bytecode in the home's cache, and therefore have been loaded. */
function listLoadedChunks(home) {
  const pack = new ChunkPack(getBuiltFilePath(CHUNK_PACK_FILE));
  return readdirSync(join(home, 'code-cache', BUILD.id))
    .map((entry) => entry.replace(/\.\d+$/, ''))
    .filter((name) => name !== 'sandbox.cjs')
    .map((name) => ({ name: name.replace(/-.{8}$/, ''), source: pack.readChunk(name).source }));
}

test('a command that only calls the daemon does not load zod', async () => {
  const heed = await createInitializedCliFixture();
  useHomeCache(heed);
  await heed.run(['inbox']);
  const chunks = listLoadedChunks(heed.home);
  expect(chunks.map(({ name }) => name)).toContain('main');
  expect(chunks.filter(({ source }) => source.includes('$ZodType')).map(({ name }) => name)).toEqual([]);
});
