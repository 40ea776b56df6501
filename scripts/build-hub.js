// Builds the Hub. Every file except index.html has its content hash in its name, so that browsers cache it for good.
import { hash } from 'node:crypto';
import { globSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

/** The Markdown parser and the shared modules that import it, which most pages do not need. */
const MARKDOWN_MODULE_PATTERN = /@lezer\/|hub\/pages\/(runs\/|procedures\/(markdown|step-fields|procedure-content))/;

/** Maps each page's name, and `editor`, to its chunk and those that it imports. */
function listChunksByPage(chunks) {
  const listImports = (fileName) => [
    fileName,
    ...chunks.find((chunk) => chunk.fileName === fileName).imports.flatMap(listImports),
  ];
  return Object.fromEntries(
    chunks
      .filter((chunk) => chunk.isDynamicEntry)
      .map(({ name, fileName }) => [name, [...new Set(listImports(fileName))]]),
  );
}

/** `build` takes the options of `rolldown.build`. */
export async function buildHub(build, rootDirectory, outputDirectory) {
  const readSource = (path) => readFileSync(join(rootDirectory, 'hub', path), 'utf8');
  function writeHashedFile(name, extension, content) {
    const fileName = `${name}-${hash('sha256', content).slice(0, 8)}.${extension}`;
    writeFileSync(join(outputDirectory, fileName), content);
    return fileName;
  }

  const { output } = await build({
    cwd: rootDirectory,
    input: { hub: 'hub/main.tsx' },
    preserveEntrySignatures: false,
    // Importing a Node-only module is only a bundler warning, but it breaks the Hub in the browser.
    onLog(level, { message }) {
      if (level === 'warn') throw new Error(message);
    },
    transform: { target: 'es2022' },
    output: {
      dir: outputDirectory,
      entryFileNames: '[name]-[hash].js',
      chunkFileNames: '[name]-[hash].js',
      codeSplitting: {
        // A request costs more than a small module, so one chunk has the shell, and one the modules that pages share.
        groups: [
          { name: 'shell', tags: ['$initial'] },
          { name: 'shared', minShareCount: 2, test: (path) => !MARKDOWN_MODULE_PATTERN.test(path) },
        ],
      },
      minify: true,
    },
  });
  // One stylesheet, so that no page waits for its own. The shared rules come first, and a page can override them.
  const stylesheetPaths = ['styles', 'shell', 'pages'].flatMap((directory) =>
    globSync(`${directory}/**/*.css`, { cwd: join(rootDirectory, 'hub') }).toSorted(),
  );
  const page = readSource('index.html')
    .replace('hub.js', output.find((file) => file.isEntry).fileName)
    .replace('hub.css', writeHashedFile('hub', 'css', stylesheetPaths.map(readSource).join('')))
    .replace('icon.svg', writeHashedFile('icon', 'svg', readSource('icon.svg')));
  writeFileSync(join(outputDirectory, 'index.html'), page);

  writeFileSync(join(outputDirectory, 'preloads.json'), JSON.stringify(listChunksByPage(output)));

  for (const name of readdirSync(outputDirectory)) {
    const path = join(outputDirectory, name);
    writeFileSync(`${path}.gz`, gzipSync(readFileSync(path)));
  }
}
