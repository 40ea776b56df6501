// Finds the files that decide what a command runs, by following its scripts and make targets at the base commit.
import { posix } from 'node:path';
import { toJson } from '../../../core/json.ts';
import { selectMakeStatements } from './make-rules.ts';
import { listScriptNames, selectScripts } from './package-scripts.ts';
import { listSimpleCommands } from './shell-words.ts';

const MAX_FOLLOWED_COMMANDS = 500;

const MANIFEST_NAMES = ['package.json', 'composer.json', 'deno.json'];
const MAKEFILE_NAMES = ['GNUmakefile', 'makefile', 'Makefile'];
const SHELL_PATTERN = /^(ba|da|z|k)?sh$|^source$|^\.$/;
const INTERPRETER_PATTERN = /^(node|tsx|ts-node|bun|deno|python[\d.]*|ruby|perl|php|pwsh)$/;
const WRAPPER_PATTERN = /^(\w+=|[@+-]*(env|exec|time|npx|cross-env|uv|poetry|run|c8|nyc|then|else|do|if)$|-)/;
const FILE_OPTION_PATTERN = /^(-c|-r|-f|--config|--require|--import|--loader|--setup|--env-file|--file|--rcfile)$/;
const DIRECTORY_OPTION_PATTERN = /^(-C|--prefix|--cwd|--dir|--directory)$/;

/** The files that a task runner reads, none of which is parsed. */
const TASK_FILE_PATTERNS: Record<string, RegExp> = {
  just: /(^|\/)\.?justfile$/i,
  task: /(^|\/)Taskfile(\.\w+)?\.ya?ml$/i,
  rake: /(^|\/)Rakefile$|\.rake$/,
  nox: /(^|\/)noxfile\.py$/,
  turbo: /(^|\/)turbo\.jsonc?$/,
  nx: /(^|\/)(nx|project)\.json$/,
  mise: /(^|\/)\.?mise\.toml$/,
};

export interface CheckCommand {
  /** The literal arguments, beginning with the program. */
  args: string[];
  /** Relative to the repository's root. */
  directory: string;
}

/** Files that a command depends on. `extractText` returns the part of such a file that matters. */
export interface CommandInput {
  matchesPath(path: string, existsAtBase: boolean): boolean;
  extractText(text: string): string;
}

export interface CommandContext {
  isTestFile(path: string): boolean;
  readBaseText(path: string): Promise<string | undefined>;
}

/** Shell text that a command runs, in a directory. */
type Invocation = { text: string; directory: string };
type Expansion = { inputs: CommandInput[]; invocations: Invocation[] };

/** Tells an empty file from a missing one. */
const extractWholeFile = (text: string): string => text || '(empty)\n';

const listOptionValues = (words: string[], pattern: RegExp): string[] =>
  words
    .flatMap((word) => (word.startsWith('--') ? word.split('=') : word))
    .filter((_, index, parts) => pattern.test(parts[index - 1] ?? ''));

async function expandScripts(words: string[], directory: string, context: CommandContext): Promise<Expansion> {
  const names = listScriptNames(words);
  if (names.length === 0) return { inputs: [], invocations: [] };
  const manifestName = words.includes('composer') ? 'composer.json' : words.includes('deno') ? 'deno.json' : undefined;
  const manifestPath = posix.join(directory, manifestName ?? 'package.json');
  const scripts = selectScripts((await context.readBaseText(manifestPath)) ?? '', names);
  const input: CommandInput = {
    // A script may run the script of that name in any workspace.
    matchesPath: (path, existsAtBase) =>
      path === manifestPath ||
      (existsAtBase && MANIFEST_NAMES.includes(posix.basename(path)) && !context.isTestFile(path)),
    extractText: (text) => [...selectScripts(text, names)].map(([name, script]) => `${name}: ${script}\n`).join(''),
  };
  return { inputs: [input], invocations: [...scripts.values()].map((text) => ({ text, directory })) };
}

async function expandMake(words: string[], directory: string, context: CommandContext): Promise<Expansion> {
  const makeIndex = words.findIndex((word) => /^@?g?make$/.test(word));
  if (makeIndex < 0) return { inputs: [], invocations: [] };
  const namedFiles = listOptionValues(words, /^(-f|--file)$/);
  const paths = (namedFiles.length > 0 ? namedFiles : MAKEFILE_NAMES).map((name) => posix.join(directory, name));
  const targets = words.slice(makeIndex + 1).filter((word) => !/^-|=/.test(word));
  const makefile = (await Promise.all(paths.map((path) => context.readBaseText(path)))).join('\n');
  const statements = selectMakeStatements(makefile, targets);
  const usedNames = [...targets, ...(statements.join('\n').match(/[\w./-]+/g) ?? [])];
  const formatStatements = (text: string, names: string[]): string =>
    selectMakeStatements(text, names)
      .map((statement) => `${statement}\n`)
      .join('');
  const inputs: CommandInput[] = [
    { matchesPath: (path) => paths.includes(path), extractText: (text) => formatStatements(text, targets) },
    { matchesPath: (path) => path.endsWith('.mk'), extractText: (text) => formatStatements(text, usedNames) },
    // Even an empty file can replace the Makefile, or make a target up to date.
    {
      matchesPath: (path, existsAtBase) =>
        !existsAtBase && [...paths, ...targets.map((target) => posix.join(directory, target))].includes(path),
      extractText: extractWholeFile,
    },
  ];
  const recipes = statements.flatMap((statement) => statement.match(/(?<=^\t[@+-]*)[^@+-].*/gm) ?? []);
  const toInvocation = (recipe: string) => ({ text: recipe.replace(/\$[({]MAKE[)}]/g, 'make'), directory });
  return { inputs, invocations: recipes.map(toInvocation) };
}

/** Covers the program if it is a file, an interpreter's script, and files that options name. */
async function expandProgram(words: string[], directory: string, context: CommandContext): Promise<Expansion> {
  const [program = '', ...args] = words.slice(words.findIndex((word) => !WRAPPER_PATTERN.test(word)));
  const programName = posix.basename(program);
  const isShell = SHELL_PATTERN.test(programName);
  const optionFiles = listOptionValues(args, FILE_OPTION_PATTERN);
  const operand = args.find((arg) => !arg.startsWith('-') && !optionFiles.includes(arg));
  const script = isShell || INTERPRETER_PATTERN.test(programName) ? operand : undefined;
  const scriptPath = script && posix.join(directory, script);
  // `node test.js` names a test, and `node test/run.js` a runner.
  const isTest = scriptPath && !isShell && context.isTestFile(scriptPath) && !/(^|\/)_?run[^/]*$/.test(scriptPath);
  const executables = [...(program.includes('/') ? [program] : []), ...(script && !isTest ? [script] : [])];
  // Python finds a module in the working directory before an installed one.
  const modules = listOptionValues(args, /^-m$/).flatMap((name) => [`${name}.py`, `${name}/__main__.py`]);
  const paths = [...executables, ...optionFiles, ...modules].map((name) => posix.join(directory, name));

  const commandIndex = isShell ? args.findIndex((arg) => /^-[a-z]*c$/.test(arg)) : -1;
  const texts = commandIndex < 0 ? [] : [args.slice(commandIndex + 1).join(' ')];
  for (const name of executables) {
    const text = (await context.readBaseText(posix.join(directory, name))) ?? '';
    if (isShell || /^#!.*\b(ba|da|z|k)?sh\b/.test(text)) texts.push(text);
  }
  const input: CommandInput = {
    matchesPath: (path) =>
      paths.includes(path) || (Object.hasOwn(TASK_FILE_PATTERNS, program) && !!TASK_FILE_PATTERNS[program]?.test(path)),
    extractText: extractWholeFile,
  };
  return { inputs: [input], invocations: texts.map((text) => ({ text, directory })) };
}

export async function listCommandInputs(commands: CheckCommand[], context: CommandContext): Promise<CommandInput[]> {
  const inputs: CommandInput[] = [];
  const followedKeys = new Set<string>();
  const invocations: Invocation[] = commands.map(({ args, directory }) => ({ text: args.join(' '), directory }));
  for (const invocation of invocations) {
    let currentDirectory = invocation.directory;
    for (const words of listSimpleCommands(invocation.text)) {
      const targetDirectory = words[words.indexOf('cd') + 1];
      if (words.includes('cd') && targetDirectory && !targetDirectory.includes('$'))
        currentDirectory = posix.join(currentDirectory, targetDirectory);
      const directory = posix.join(currentDirectory, ...listOptionValues(words, DIRECTORY_OPTION_PATTERN));
      const key = toJson([directory, words]);
      if (followedKeys.has(key) || followedKeys.size >= MAX_FOLLOWED_COMMANDS) continue;
      followedKeys.add(key);
      for (const expandCommand of [expandScripts, expandMake, expandProgram]) {
        const expansion = await expandCommand(words, directory, context);
        inputs.push(...expansion.inputs);
        invocations.push(...expansion.invocations);
      }
    }
  }
  return inputs;
}
