import * as z from 'zod';
import { createByteLimitSchema, filePath } from '../contract/fields.ts';
import type { PathObservation } from '../contract/journal.ts';
import { CallError } from './call-error.ts';
import { buildCommitLookupArgs, getLookupFingerprint, isBatchableRef } from '../git/commit-lookups.ts';
import type { GitOutput } from '../git/output.ts';
import { defineDeferredCall, createOptionsSchema, type HostCalls } from './host-call.ts';
import { resolveGrantedRepo } from './repo-grants.ts';
import type { CheckScope } from './scope.ts';
import { decodeStrictUtf8 } from './utf8.ts';

const repo = filePath;
const path = filePath;
const ref = createByteLimitSchema(1, 1024).regex(
  /^[^-\p{Cc}]\P{Cc}*$/u,
  'must not start with - or contain control characters',
);

const UNKNOWN_OBJECT_PATTERN =
  /unknown revision|bad revision|bad object|invalid revision|(not a valid|invalid) object name|does not exist|no names found|no tags can/i;

/** Git's stderr may quote files, so errors omit it. `subject` names the requested object in a `not_found` error. */
function getStdoutOrThrow({ status, stdout, stderr }: GitOutput, repository: string, subject: string): Uint8Array {
  if (status === 0) return stdout;
  if (status === 1 || UNKNOWN_OBJECT_PATTERN.test(stderr))
    throw new CallError('not_found', `the repository has no ${subject}`);
  const cause = /extension/.test(stderr) ? 'its format needs a newer git' : `exit status ${status}`;
  throw new CallError('git_failed', `git could not read ${repository} (${cause})`);
}

/** Authorizes `repository`, observes all of its refs, and returns a function that runs git in it. */
function createGitCommand(scope: CheckScope, repository: string, subject: string) {
  const gitDir = resolveGrantedRepo(scope, scope.plan.grants.gitRead, repository);
  return async (...args: string[]) => getStdoutOrThrow(await scope.io.git(gitDir, args), repository, subject);
}

/** Observes only the result of the lookup, so that a change to another ref triggers no check. */
function createObservedLookup(scope: CheckScope, repository: string, name: string) {
  const paths: PathObservation[] = [];
  const observe = (observation: PathObservation): void => void paths.push(observation);
  const gitDir = resolveGrantedRepo({ ...scope, observe }, scope.plan.grants.gitRead, repository);
  const observation = { kind: 'commit', gitDir, ref: name, paths } as const;
  scope.observe({ ...observation, fingerprint: null });
  return async (...args: string[]) => {
    const output = await scope.io.git(gitDir, args);
    scope.observe({ ...observation, fingerprint: getLookupFingerprint(output) });
    return getStdoutOrThrow(output, repository, name);
  };
}

const splitLines = (output: Uint8Array): string[] => new TextDecoder().decode(output).split('\n').filter(Boolean);
const buildPathspecArgs = (file: string | undefined): string[] => (file === undefined ? ['--'] : ['--', file]);

export const gitCalls: HostCalls = {
  'git.revParse': defineDeferredCall('external', { repo, ref }, (scope, args) => {
    const runGit = (isBatchableRef(args.ref) ? createObservedLookup : createGitCommand)(scope, args.repo, args.ref);
    return async () => {
      const [id = ''] = splitLines(await runGit(...buildCommitLookupArgs(args.ref)));
      if (!/^[0-9a-f]+$/.test(id)) throw new CallError('invalid_arguments', `${args.ref} does not name one commit`);
      return id;
    };
  }),

  'git.log': defineDeferredCall(
    'external',
    {
      repo,
      options: createOptionsSchema({
        ref,
        path,
        sinceMs: z.number().min(0).max(8e15),
        maxCount: z.int().min(1).max(1000),
      }),
    },
    (scope, args) => {
      const { ref: startRef = 'HEAD', path: file, sinceMs, maxCount = 100 } = args.options;
      const runGit = createGitCommand(scope, args.repo, startRef);
      const limits = [`--max-count=${maxCount}`, ...(sinceMs ? [`--max-age=${Math.floor(sinceMs / 1000)}`] : [])];
      const format = ['--no-commit-header', '--encoding=UTF-8', '--format=%H %at %s'];
      return async () =>
        splitLines(
          await runGit('rev-list', ...format, ...limits, '--end-of-options', startRef, ...buildPathspecArgs(file)),
        ).map((line) => {
          const [sha = '', seconds, ...subject] = line.split(' ');
          return { sha, subject: subject.join(' '), author_ms: Number(seconds) * 1000 };
        });
    },
  ),

  'git.describeTags': defineDeferredCall(
    'external',
    { repo, options: createOptionsSchema({ pattern: ref }) },
    (scope, args) => {
      const { pattern = '*' } = args.options;
      const runGit = createGitCommand(scope, args.repo, 'tag');
      return async () => {
        const tags = splitLines(
          await runGit('tag', '--list', '--no-column', '--no-color', '--sort=version:refname', '--', pattern),
        );
        if (tags.length === 0) return { nearest: null, tags };
        const describeOutput = await runGit('describe', '--tags', '--abbrev=0', `--match=${pattern}`).catch(
          (error: unknown) => {
            if (error instanceof CallError && error.code === 'not_found') return new Uint8Array();
            throw error;
          },
        );
        return { nearest: splitLines(describeOutput)[0] ?? null, tags };
      };
    },
  ),

  'git.show': defineDeferredCall('external', { repo, rev: ref, path }, (scope, args) => {
    const runGit = createGitCommand(scope, args.repo, `${args.path} at ${args.rev}`);
    return async () => decodeStrictUtf8(await runGit('cat-file', 'blob', `${args.rev}:${args.path}`));
  }),

  'git.diff': defineDeferredCall(
    'external',
    { repo, from: ref, to: ref, options: createOptionsSchema({ path }) },
    (scope, args) => {
      const runGit = createGitCommand(scope, args.repo, `${args.from} or ${args.to}`);
      const diffOptions = ['-p', '--no-ext-diff', '--no-textconv', '--no-color'];
      return async () =>
        new TextDecoder().decode(
          await runGit('diff-tree', ...diffOptions, args.from, args.to, ...buildPathspecArgs(args.options.path)),
        );
    },
  ),
};
