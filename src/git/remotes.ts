import type { GitQuery } from './user-git.ts';

export interface Remote {
  host: string;
  /** `owner/name`, or a longer path under GitLab's nested groups. */
  repo: string;
  /** The repository that `gh repo set-default` or glab recorded on this remote. */
  defaultRepo?: string;
}

export function parseRemoteUrl(url: string): Remote | undefined {
  // The scp-like syntax has a port only in brackets, as in `[git@host:2222]:group/project`.
  const unbracketedUrl = url.replace(/^\[([^\]/]+?)(?::\d+)?\]:/, '$1:');
  const [, host, repo] =
    /^(?:[\w+]+:\/\/)?(?:[^/]+@)?([\w.-]+)(?::\d+\/|[:/]\/?)((?:[\w.-]+\/)+[\w.-]+?)(?:\.git)?\/?$/.exec(
      unbracketedUrl,
    ) ?? [];
  // A relative path, such as ../other/clone, is not on a host.
  return host && repo && !host.startsWith('.') ? { host: host.toLowerCase(), repo } : undefined;
}

/** Each remote's first URL as written or, if that is an alias such as `gh:`, as `insteadOf` rewrites it. */
export async function listRemotes(git: GitQuery): Promise<Map<string, Remote>> {
  const remotes = new Map<string, Remote>();
  const [config = '', listing = ''] = await Promise.all([
    git('config', '--get-regexp', '^remote\\..*\\.(url|gh-resolved|glab-resolved(-base)?)$'),
    git('remote', '--verbose'),
  ]);
  const configuredUrls = [...config.matchAll(/^remote\.(.+)\.url (.+)$/gm)];
  // The value is `base` for the remote's own repository, and otherwise names another one.
  const defaults = [
    ...config.matchAll(/^remote\.(.+)\.\w+-resolved(?:-base)? (?:base|(?:base:)?([\w.-]+\/[\w./-]+))$/gm),
  ];
  for (const [, name = '', fetchUrl = ''] of listing.matchAll(/^(.+)\t(.+) \(fetch\)/gm)) {
    const configuredRemote = parseRemoteUrl(configuredUrls.find(([, remoteName]) => remoteName === name)?.[2] ?? '');
    const remote = configuredRemote?.host.includes('.')
      ? configuredRemote
      : (parseRemoteUrl(fetchUrl) ?? configuredRemote);
    if (!remote) continue;
    const recordedDefault = defaults.find(([, remoteName]) => remoteName === name);
    const defaultRepo = recordedDefault && (recordedDefault[2]?.replace(`${remote.host}/`, '') ?? remote.repo);
    remotes.set(name, { ...remote, ...(defaultRepo && { defaultRepo }) });
  }
  return remotes;
}

/** Returns git arguments that print a ref if any remote-tracking branch contains `commit`. */
export const buildPushedCheckArgs = (commit: string): string[] => [
  'for-each-ref',
  '--count=1',
  '--contains',
  commit,
  'refs/remotes',
];

export const PUSH_HINT =
  "Run `git push`. In a shallow or single-branch clone, first run `git remote set-branches origin '*'`, or git keeps no record of it.";

/** In a fork, pull requests and their CI are upstream. */
const PREFERRED_REMOTE_NAMES = ['upstream', 'github', 'gitlab', 'origin'];

/** Orders `remotes` as gh and glab do: a recorded default first, and then by name. */
export function rankRemotes(remotes: Map<string, Remote>): Remote[] {
  const ordered = [...new Set([...PREFERRED_REMOTE_NAMES, ...remotes.keys()])].flatMap(
    (name) => remotes.get(name) ?? [],
  );
  return [
    ...ordered.flatMap(({ host, defaultRepo }) => (defaultRepo ? [{ host, repo: defaultRepo }] : [])),
    ...ordered,
  ];
}

export const selectBaseRemote = (remotes: Map<string, Remote>): Remote | undefined => rankRemotes(remotes)[0];
