// Test runners read these files whatever command starts them.
import { parse as parseToml } from 'smol-toml';
import { getValueAtPath, isRecord } from '../../../core/json.ts';
import type { CommandInput } from './command-inputs.ts';
import { parseManifest } from './package-scripts.ts';

const RUNNER_PACKAGES = ['vitest', 'jest', 'mocha', 'ava', 'tap', 'jasmine', 'uvu', 'c8', 'nyc', '@playwright/test'];
/** An installation runs these, and they can replace the runner. */
const INSTALL_SCRIPTS = ['preinstall', 'install', 'postinstall', 'prepare'].map((name) => ['scripts', name]);
const MANIFEST_KEYS = [...RUNNER_PACKAGES, 'workspaces', 'wireit', 'config', 'bin', 'directories'];
/** A version range selects a release of the package itself. Any other specifier can replace the package. */
const REPLACEMENT_SPECIFIER_PATTERN = /[:/]/;
/** A package from a path, a URL or a git repository can install any program on the scripts' PATH. */
const UNPUBLISHED_SPECIFIER_PATTERN = /^(?!npm:|jsr:|workspace:|catalog:).*[:/]|^\.|\.tgz$/;
const DEPENDENCY_FIELDS = ['dependencies', 'devDependencies', 'optionalDependencies', 'overrides', 'resolutions'];

const INSTALLED_PROGRAM_PATTERN = new RegExp(
  `(^|/)(node_modules($|/(\\.bin|${RUNNER_PACKAGES.join('|')})(/|$))|\\.?venv/bin/)`,
);

const extractWholeText = (text: string): string => text;

const keepLines =
  (pattern: RegExp) =>
  (text: string): string =>
    text
      .split(/(?<=\n)/)
      .filter((line) => pattern.test(line))
      .join('');

const keepTextIfMatches =
  (pattern: RegExp) =>
  (text: string): string =>
    pattern.test(text) ? text : '';

const formatValues = (document: unknown, paths: string[][]): string =>
  paths
    .flatMap((path) => {
      const value = getValueAtPath(document, path);
      return value === undefined ? [] : `${path.join('.')} = ${JSON.stringify(value, null, 2)}\n`;
    })
    .join('');

const keepTomlValues =
  (...names: string[]) =>
  (text: string): string => {
    try {
      return formatValues(
        parseToml(text),
        names.map((name) => name.split('.')),
      );
    } catch {
      return text;
    }
  };

function extractManifestSettings(text: string): string {
  const manifest = parseManifest(text);
  if (!isRecord(manifest)) return text;
  const replacements = DEPENDENCY_FIELDS.flatMap((field) =>
    Object.entries(isRecord(manifest[field]) ? manifest[field] : {}).flatMap(([name, specifier]) => {
      const pattern = RUNNER_PACKAGES.includes(name) ? REPLACEMENT_SPECIFIER_PATTERN : UNPUBLISHED_SPECIFIER_PATTERN;
      return typeof specifier === 'string' && pattern.test(specifier) ? [[field, name]] : [];
    }),
  );
  return formatValues(manifest, [...MANIFEST_KEYS.map((key) => [key]), ...INSTALL_SCRIPTS, ...replacements]);
}

const EXTRACTORS: [name: RegExp, extractText: (text: string) => string][] = [
  [
    /^(vitest|jest|ava|playwright|cypress|karma|wdio|node)[.\w-]*\.(config|conf|workspace|setup)\.\w+$/,
    extractWholeText,
  ],
  [/^(\.mocharc(\.\w+)?|\.taprc|jasmine\.\w+|setupTests\.\w+|bunfig\.toml|\.pnpmfile\.cjs)$/, extractWholeText],
  [/^vite\.config\.\w+$/, keepTextIfMatches(/\btest\b["']?\s*[:,]/)],
  [/^package\.json$/, extractManifestSettings],
  [
    /^(\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml)$/,
    keepLines(/script.?shell|node.?options|ignore.?scripts|if.?present|yarn.?path|^\s*workspaces?\b/i),
  ],
  [/^(\.?pytest\.(ini|toml)|tox\.(ini|toml)|(site|user)customize\.py)$/, extractWholeText],
  [/^pyproject\.toml$/, keepTomlValues('tool.pytest', 'tool.tox', 'tool.poe', 'tool.pdm.scripts', 'tool.hatch.envs')],
  [/^setup\.cfg$/, (text) => /^\[tool:pytest\].*(\n(?!\[).*)*/m.exec(text)?.[0].trim() ?? ''],
  // A plain fixture is part of a test. A hook, or a fixture that no test names, applies to all of them.
  [
    /^conftest\.py$/,
    (text) =>
      text
        .split(/^(?=[^\s)])/m)
        .filter(isPytestHook)
        .join(''),
  ],
  [/^Cargo\.toml$/, keepTomlValues('test', 'lib', 'package.autotests', 'workspace.default-members')],
  [/^nextest\.toml$/, extractWholeText],
  [/_test\.go$/, (text) => /^func TestMain\([^]*?^\}/m.exec(text)?.[0] ?? ''],
  [/^(\.rspec|phpunit\.xml(\.dist)?|junit-platform\.properties|maven\.config)$|\.runsettings$/, extractWholeText],
  [
    /^(pom\.xml|build\.gradle(\.kts)?|gradle\.properties)$/,
    keepLines(
      /skip|ignore.?failures|FailureIgnore|enabled\s*=|onlyIf|<(ex|in)clude>|(ex|in)clude(Tests|Tags|\s*\(?['"])/i,
    ),
  ],
];

function isPytestHook(statement: string): boolean {
  return /\bpytest_|collect_ignore|autouse|\b_?exit\(/.test(statement);
}

export const RUNNER_CONFIG_INPUTS: CommandInput[] = [
  ...EXTRACTORS.map(([name, extractText]) => ({
    matchesPath: (path: string) => name.test(path.slice(path.lastIndexOf('/') + 1)),
    extractText,
  })),
  { matchesPath: (path) => /(^|\/)\.cargo\/config(\.toml)?$/.test(path), extractText: extractWholeText },
  // Installed programs and runners, which are part of the change only if somebody has added them to git.
  { matchesPath: (path) => INSTALLED_PROGRAM_PATTERN.test(path), extractText: (text) => text || '(empty)' },
];
