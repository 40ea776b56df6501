// Collects the packages whose code is in dist/, and formats their licence notices.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_DIRECTORY_PATTERN = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/;
/** A package that was itself bundled marks the source of each module with this comment. */
const EMBEDDED_PACKAGE_PATTERN = /^\/\/#region .*node_modules\/((?:@[^/]+\/)?[^/]+)\//gm;
const LICENSE_FILE_PATTERN = /^(licen[cs]e|copying|notice)\b/i;
const README_SECTION_PATTERN = /^#+ *licen[cs]e *\n([^]*?)(?=^#|(?![^]))/im;

/** Some packages have their licence only in the README. */
function readLicenseText(directory) {
  const fileNames = readdirSync(directory).toSorted();
  const readText = (name) => readFileSync(join(directory, name), 'utf8').replaceAll('\r\n', '\n').trim();
  const licenseTexts = fileNames.filter((name) => LICENSE_FILE_PATTERN.test(name)).map(readText);
  if (licenseTexts.length > 0) return licenseTexts.join('\n\n');
  const readmeName = fileNames.find((name) => /^readme/i.test(name));
  return readmeName && README_SECTION_PATTERN.exec(readText(readmeName))?.[1].trim();
}

function formatNotice(directory) {
  const { name, license, author } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8'));
  const text = readLicenseText(directory);
  if (!text && !license) throw new Error(`The bundled package in ${directory} states no licence.`);
  const authorLine = author && `Author: ${author.name ?? author}`;
  return [`Package: ${name}`, license && `License: ${license}`, authorLine, text && `\n${text}`]
    .filter(Boolean)
    .join('\n');
}

export class LicenseCollector {
  #rootDirectory;
  #filePaths = new Set();

  /** A Rolldown plugin that adds every module of which code remains in the bundle. */
  plugin = {
    name: 'collect-licenses',
    generateBundle: (_options, bundle) => {
      for (const chunk of Object.values(bundle))
        for (const [id, { renderedLength }] of Object.entries(chunk.modules ?? {}))
          if (renderedLength > 0) this.addFile(id);
    },
  };

  constructor(rootDirectory) {
    this.#rootDirectory = rootDirectory;
  }

  /** Adds a file that is bundled or copied. One that is in no package is ignored. */
  addFile(path) {
    if (PACKAGE_DIRECTORY_PATTERN.test(path)) this.#filePaths.add(path);
  }

  formatNotices() {
    const directories = new Set();
    for (const path of this.#filePaths) {
      directories.add(PACKAGE_DIRECTORY_PATTERN.exec(path)[0]);
      for (const [, name] of readFileSync(path, 'utf8').matchAll(EMBEDDED_PACKAGE_PATTERN)) {
        const directory = join(this.#rootDirectory, 'node_modules', name);
        if (!existsSync(directory))
          throw new Error(`${path} embeds ${name}, whose licence is needed. Run: npm install --save-dev ${name}`);
        directories.add(directory);
      }
    }
    const notices = [...new Set(directories.values().map(formatNotice))].toSorted((a, b) => a.localeCompare(b, 'en'));
    const separator = `\n\n${'-'.repeat(80)}\n\n`;
    return `${['The files in this directory contain code from these packages.', ...notices].join(separator)}\n`;
  }
}
