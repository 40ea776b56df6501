import type { Step } from '../../../contract/procedure.ts';
import { flattenBlocks, parseBlocks } from '../markdown/blocks.ts';
import { hasDefaultProof } from '../markdown/defaults.ts';

/** Commands that only check something, so that running one again as a proof is harmless. Tests come first. */
const CHECK_COMMAND_PATTERNS = [
  /^((npm|pnpm|yarn|bun)( run)? test(:\w+)?|(npx )?(vitest run|jest)|(uv run |poetry run |python3? -m )?(pytest|unittest|tox)|(cargo|go|dotnet|mix|swift|deno|make|just|mvn|\.\/mvnw|gradle|\.\/gradlew) test|(bundle exec )?(rspec|rake test))( |$)/,
  /^((npm|pnpm|yarn|bun)( run)? (lint|check|type-?check|build)|(npx )?(tsc|eslint)|(uv run )?(ruff check|mypy)|cargo (clippy|check|build)|go (vet|build)|(make|just) (check|lint|build)|mvn verify|terraform validate|helm lint)( |$)/,
];
/** Matches shell syntax, a placeholder, or a flag that edits files or never exits. */
const UNSUITABLE_PATTERN =
  /[^\w ./:=@,+-]|\bpath\/to\b|\s--?(fix|write|watch\w*|u|update\w*)\b|\b(publish|deploy|release|install)\b/;

function listCommands(instruction: string): string[] {
  return flattenBlocks(parseBlocks(instruction.split('\n')).blocks).flatMap(({ type, text }) => {
    if (type === 'fence' || type === 'code_block')
      return text.split('\n').map((line) => line.trim().replace(/^\$ /, '').replace(/\s#.*/, '').trim());
    const isProhibition = /\b(never|not|don['’]t|skip|avoid|without|instead of)\b[^.`]{0,30}`/i.test(text);
    return type === 'paragraph' && !isProhibition ? text.split('`').filter((_, index) => index % 2 === 1) : [];
  });
}

/** Returns the directory that the step's own `cd` selects, or undefined if the text leaves the directory in doubt. */
function findDirectory(step: Step, steps: Step[], commands: string[]): string | undefined {
  const isCd = (command: string): boolean => /(^|[\s;&(])(cd|pushd)\s/.test(command);
  const followsCd = steps.slice(0, step.ordinal - 1).some(({ instruction }) => isCd(instruction.replaceAll('`', ' ')));
  const [firstCd, ...otherCds] = commands.filter(isCd);
  if (followsCd || otherCds.length > 0) return undefined;
  if (!firstCd)
    return /\b(director(y|ies)|folder|(in|from|inside|under) `[^`]*`,)/i.test(step.instruction) ? undefined : '.';
  return commands[0] === firstCd ? /^cd (\w[\w-]*(?:\/\w[\w.-]*)*)\/?$/.exec(firstCd)?.[1] : undefined;
}

const expectsFailure = ({ owned_job }: Step): boolean =>
  /\bfailing test\b|\b(confirm|verify|watch|see|ensure|check|make sure)\b.{0,60}\bfails?\b/i.test(owned_job) &&
  !/\b(fix\w*|if|pass\w*|not?|nothing|none|never|until|without|whether|what|why)\b|n['’]t\b/i.test(owned_job);

/** Returns a proof line for a step that has no proof, if its instruction has a command that Heed recognizes. */
export function suggestProof(step: Step, steps: Step[]): string | undefined {
  if (!hasDefaultProof(step)) return undefined;
  const commands = listCommands(step.instruction);
  const directory = findDirectory(step, steps, commands);
  for (const pattern of CHECK_COMMAND_PATTERNS) {
    const command = commands.find((candidate) => pattern.test(candidate) && !UNSUITABLE_PATTERN.test(candidate));
    if (command && directory)
      return `\`${command}\` ${expectsFailure(step) ? 'fails' : 'passes'}${directory === '.' ? '' : ` in \`${directory}\``}`;
  }
  if (commands.some((command) => /^(gh (pr checks|run watch)|glab ci status)\b/.test(command))) return 'CI passes';
  return commands.some((command) => /(^|&& )git commit\b/.test(command)) ? 'committed' : undefined;
}
