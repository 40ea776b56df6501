import { withRepoClient, type RepoClient, type RepoParams } from '../forge/client.ts';
import { GITHUB_API } from '../github/api.ts';
import { hasErrorCode } from '../shared/errors.ts';
import { loadState, saveState } from '../shared/state.ts';
import { truncateText, resolveWatch, formatCount, reportChange, type Notice } from '../shared/report.ts';

interface Params extends RepoParams {
  tag: string;
  prereleases: 'no' | 'yes';
  repeat: 'no' | 'yes';
}

interface Release {
  id: number;
  tag_name: string;
  draft: boolean;
  prerelease: boolean;
  published_at: string | null;
  html_url: string;
}

/** Describes the first page of releases at the previous check. */
interface State {
  ids: number[];
  prereleaseIds?: number[];
  /** The earliest publish time. */
  oldest: number;
}

function buildReleaseNotice(repo: RepoClient, releases: Release[]): Notice {
  const tags = releases.slice(0, 8).map(({ tag_name }) => truncateText(tag_name, 100));
  const kind = releases.every(({ prerelease }) => prerelease) ? 'pre-release' : 'release';
  return {
    title: `${repo.name} has ${formatCount(releases.length, `new ${kind}`)}`,
    lines: tags,
    links: releases.map((release) => release.html_url),
    data: { repo: repo.name, tags },
  };
}

/** A release has up to 1,000 assets of about 2 KB each, so a page can exceed the response size limit. */
const PAGE_SIZES = [30, 8, 2];

async function fetchRecentReleases(repo: RepoClient): Promise<Release[] | undefined> {
  const pageSizeIndex = (await kv.get<number>('page')) ?? 0;
  try {
    return (await repo.fetchOptional<Release[]>(`/releases?per_page=${PAGE_SIZES[pageSizeIndex]}`))?.filter(
      (release) => !release.draft,
    );
  } catch (error) {
    if (!hasErrorCode(error, 'too_large') || pageSizeIndex + 1 === PAGE_SIZES.length) throw error;
    await kv.set('page', pageSizeIndex + 1);
    return fetchRecentReleases(repo);
  }
}

async function checkTaggedRelease(repo: RepoClient, tag: string): Promise<string> {
  const recentReleases = await fetchRecentReleases(repo);
  if (!recentReleases) return repo.failNotFound('releases');
  // Every 404 counts against the rate limit, so `tag` is fetched by name only on the first check or after a change.
  const shouldFetchByTag = trigger.first || trigger.kind === 'change';
  const release =
    recentReleases.find(({ tag_name }) => tag_name === tag) ??
    (shouldFetchByTag ? await repo.fetchOptional<Release>(`/releases/tags/${encodeURIComponent(tag)}`) : null);
  return release && !release.draft
    ? resolveWatch('met', buildReleaseNotice(repo, [release]))
    : `${repo.name} has no release ${tag} yet`;
}

async function checkNewReleases(repo: RepoClient, { prereleases, repeat }: Params): Promise<string> {
  const published = await fetchRecentReleases(repo);
  if (!published) return repo.failNotFound('releases');
  const getPublishTime = (release: Release): number => Date.parse(release.published_at ?? '') || 0;
  const previous = await loadState<State>();
  const candidates = published.filter(({ prerelease }) => prereleases === 'yes' || !prerelease);
  const wasPromoted = ({ id, prerelease }: Release): boolean =>
    !prerelease && previous?.prereleaseIds?.includes(id) === true;
  // Deleting a release moves an older one onto the first page, so the publish time is compared as well.
  const newReleases = candidates.filter(
    (release) =>
      wasPromoted(release) ||
      (previous && !previous.ids.includes(release.id) && getPublishTime(release) >= previous.oldest),
  );
  const title = newReleases.length > 0 && (await reportChange(repeat, buildReleaseNotice(repo, newReleases)));
  await saveState({
    ids: published.map(({ id }) => id),
    prereleaseIds: published.flatMap(({ id, prerelease }) => (prerelease ? [id] : [])),
    oldest: published.length > 0 ? Math.min(...published.map(getPublishTime)) : 0,
  });
  return (
    title ||
    (candidates[0]
      ? `the latest release of ${repo.name} is ${truncateText(candidates[0].tag_name, 60)}`
      : `${repo.name} has no ${published.length > 0 ? 'recent stable ' : ''}releases`)
  );
}

export const check = (params: Params): Promise<string> =>
  withRepoClient(params, GITHUB_API, (repo) =>
    params.tag ? checkTaggedRelease(repo, params.tag) : checkNewReleases(repo, params),
  );
