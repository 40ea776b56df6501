// Turns the command's bundle into one entry file and one pack of chunks, which src/core/chunk-pack.ts reads.
import assert from 'node:assert/strict';
import { basename, dirname, resolve } from 'node:path';
import { parseSync, Visitor } from 'rolldown/utils';
import { ENTRY_SPECIFIER, MAX_INDEX_BYTES } from '../src/core/chunk-pack.ts';

/** Large packages that most processes import and never call. Each is a chunk, and is listed after its dependencies. */
const LAZY_PACKAGES = [
  'fast-uri',
  'ajv',
  'fast-json-stringify',
  'light-my-request',
  'ipaddr.js',
  're2js',
  'yaml',
  'markdown-it',
  '@humanwhocodes/momoa',
  'jsonc-parser',
  'smol-toml',
  'croner',
  'diff',
];

/** These modules hold the state of the process, so the chunks use the entry file's instances. */
const ENTRY_MODULE_PATTERN = /\/src\/core\/(installation|chunk-loader)\.ts$/;

export const CHUNK_OPTIONS = {
  plugins: {
    name: 'share-entry-modules',
    resolveId: (source, importer = '') =>
      ENTRY_MODULE_PATTERN.test(resolve(dirname(importer), source)) ? { id: ENTRY_SPECIFIER, external: true } : null,
  },
  entryFileNames: '[name]-[hash]',
  chunkFileNames: '[name]-[hash]',
  codeSplitting: {
    groups: [
      // A group includes its dependencies, and Fastify would load a whole package for one of these.
      {
        name: 'fastify-dependencies',
        test: /\/node_modules\/(cookie\/|fast-deep-equal|process-warning|rfdc|fast-json-stringify\/lib\/serializer)/,
      },
      ...LAZY_PACKAGES.map((name) => ({ name: basename(name), test: new RegExp(`/node_modules/${name}/`) })),
    ],
  },
};

const isRequireCall = (node) => node?.type === 'CallExpression' && node.callee.name === 'require';

/** Moves the initializer of each top-level variable that `shouldDefer` selects to the uses of that variable. */
function deferInitializers(code, shouldDefer) {
  const { program, errors } = parseSync('chunk.cjs', code);
  assert.deepEqual(errors, []);
  const identifiers = [];
  const memberObjects = new Set();
  new Visitor({
    Identifier: (node) => identifiers.push(node),
    MemberExpression: (node) => memberObjects.add(node.object),
  }).visit(program);
  const identifiersByName = Map.groupBy(identifiers, ({ name }) => name);

  const edits = program.body.flatMap((statement) => {
    // Rolldown keeps the import of an unused chunk for its side effects, and Heed relies on none.
    if (isRequireCall(statement.expression)) return [{ node: statement, text: '' }];
    const [{ id, init } = {}, ...otherDeclarations] = statement.declarations ?? [];
    if (!init || id.type !== 'Identifier' || otherDeclarations.length > 0 || !shouldDefer(id, init)) return [];
    const uses = identifiersByName.get(id.name).filter((node) => node !== id);
    // A variable that is reassigned or exported cannot be deferred.
    if (!uses.every((node) => memberObjects.has(node))) return [];
    const text = `(${id.name} ??= ${code.slice(init.start, init.end)})`;
    return [{ node: statement, text: `var ${id.name};` }, ...uses.map((node) => ({ node, text }))];
  });

  let position = 0;
  const parts = edits
    .toSorted((a, b) => a.node.start - b.node.start)
    .map(({ node, text }) => {
      const part = code.slice(position, node.start) + text;
      position = node.end;
      return part;
    });
  return parts.join('') + code.slice(position);
}

/** Makes each import load on first use, so that a process evaluates only the modules that it calls. */
export function deferImports(code) {
  // Rolldown names the import of a bundled CommonJS module `import_NAME`.
  const partlyDeferredCode = deferInitializers(code, (id) => id.name.startsWith('import_'));
  return deferInitializers(partlyDeferredCode, (_id, init) => isRequireCall(init));
}

/** A deferred import could otherwise reach a chunk that is still being evaluated. */
function assertNoImportCycle(chunks) {
  const importsByName = new Map(chunks.map(({ fileName, imports }) => [fileName, imports]));
  const checkedNames = new Set();
  const visitChunk = (name, path) => {
    assert(!path.includes(name), `chunks import each other: ${[...path, name].join(' > ')}`);
    if (checkedNames.has(name)) return;
    for (const importedName of importsByName.get(name) ?? []) visitChunk(importedName, [...path, name]);
    checkedNames.add(name);
  };
  for (const name of importsByName.keys()) visitChunk(name, []);
}

/** Returns the text of the pack: a comment with the index, and then each chunk as a function expression, the main one first. */
export function packChunks(chunks) {
  assertNoImportCycle(chunks);
  const index = {};
  let offset = 0;
  let lineOffset = 1;
  const sources = chunks
    .toSorted((a, b) => b.isEntry - a.isEntry)
    .map((chunk) => {
      const source = `// ${chunk.fileName}\n(function (exports, require, __filename, __dirname) {${deferImports(chunk.code)}\n});\n`;
      const length = Buffer.byteLength(source);
      index[chunk.fileName] = [offset, length, lineOffset];
      offset += length;
      lineOffset += source.split('\n').length - 1;
      return source;
    });
  const indexLine = `// ${JSON.stringify(index)}\n`;
  assert(indexLine.length <= MAX_INDEX_BYTES, `the index of chunks exceeds ${MAX_INDEX_BYTES} bytes`);
  return indexLine + sources.join('');
}
