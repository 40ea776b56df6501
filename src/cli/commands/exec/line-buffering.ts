import { findExecutable, type Invocation } from './invocation.ts';

/**
 * A preloaded library stops a program built with AddressSanitizer once a build file replaces `ASAN_OPTIONS`, and makes
 * code generators write their files a line at a time. These build tools flush their own output.
 */
const BUILD_TOOL_PATTERN = /(?:^|[\s/;&|(])(?:g?make|cmake|ctest|ninja|meson|cargo|bazel(?:isk)?)(?:$|[\s;&|)])/;
const PRELOAD_ERROR_PATTERN = /ASan runtime does not come first|libstdbuf\.so/;

function isPreloadUnsafe({ program, args }: Invocation): boolean {
  return [program, ...args].some((word) => BUILD_TOOL_PATTERN.test(word) || word.includes('ASAN_OPTIONS='));
}

/**
 * Makes programs flush each line to a pipe. A pseudo-terminal would too, but would also turn on pagers and prompts.
 * `stdbuf` preloads a library, which the command's children inherit, and then replaces itself with the command.
 */
export function enableLineBuffering(invocation: Invocation): Invocation {
  const { program, args } = invocation;
  const env: NodeJS.ProcessEnv = { PYTHONUNBUFFERED: '1', ...invocation.env };
  const stdbufPath = process.platform === 'linux' ? findExecutable('stdbuf', process.env) : undefined;
  if (!stdbufPath || !findExecutable(program, env) || isPreloadUnsafe(invocation)) return { program, args, env };
  // A program built with AddressSanitizer otherwise refuses to start after a preloaded library.
  const ASAN_OPTIONS = ['verify_asan_link_order=0', env['ASAN_OPTIONS']].filter(Boolean).join(':');
  return { program: stdbufPath, args: ['-oL', '--', program, ...args], env: { ...env, ASAN_OPTIONS } };
}

/** Returns a remedy if the `output` of a failed command shows that the preloaded library disturbed a program. */
export function describePreloadError(output: string): string | undefined {
  if (!PRELOAD_ERROR_PATTERN.test(output)) return undefined;
  return 'the LD_PRELOAD that heed exec sets may have caused this failure. Run it again with --no-line-buffering';
}
