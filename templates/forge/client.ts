import { createUnreadableError } from '../shared/errors.ts';
import { failWatch } from '../shared/report.ts';

const PER_PAGE = 100;
const MAX_PAGES = 30;
const MAX_RECHECK_DELAY_MS = 3_600_000;

export interface RepoParams {
  repo: string;
  host: string;
}

/** What differs between the forges' REST APIs. */
export interface ApiDialect {
  forgeName: string;
  credentialName: string;
  headers: Record<string, string>;
  repoPattern: RegExp;
  repoFormat: string;
  /** Describes how often a repository is read without a token. */
  anonymousHint: string;
  getRepoUrl(host: string, repo: string): string;
  /** Returns a message for an HTTP status whose cause is known. */
  explainStatus?(status: number, path: string, repo: string): string | undefined;
}

export interface ReadOptions {
  /** The statuses that mean that there is no such resource. */
  absentStatuses?: number[];
  /** Another repository on the same host. */
  repo?: string | undefined;
  /** For a resource that rarely changes, or changes only with `revision`. Its age does not delay a verdict. */
  cache?: CacheOptions | undefined;
}

export const abbreviateSha = (sha: string): string => sha.slice(0, 10);

/** Whether `error` is from a request that the forge answered with HTTP status 401 or 403. */
export const isAccessDenied = (error: unknown): error is Error =>
  [401, 403].includes((error as { status?: number }).status ?? 0);

/** For a resource that changes only when `revision` does. The period is a safeguard. */
export const cacheByRevision = (revision: string): CacheOptions => ({ periodMs: 300_000, revision });

/** A REST API client for one repository. Each check creates its own instance. */
export class RepoClient {
  readonly name: string;
  readonly host: string;
  readonly dialect: ApiDialect;
  /** When this check's oldest response was fetched or revalidated, by the local clock. Responses can be cached. */
  oldestReadAt = Infinity;
  /** Like `oldestReadAt`, but by the server's `Date` header. */
  oldestServerTime = Infinity;
  /** False once a request for this repository has gone without a token. */
  isAuthenticated = true;
  /** The longest interval after which a cached response of this check is revalidated. */
  #pollIntervalMs = 0;

  constructor({ repo, host }: RepoParams, dialect: ApiDialect) {
    this.name = repo;
    this.host = host;
    this.dialect = dialect;
  }

  get credentialCommand(): string {
    return `\`heed credential set ${this.dialect.credentialName}\``;
  }

  /** Returns null for an absent status, by default 404. Throws for any other except 200, which fails the check. */
  async fetchOptional<T>(path: string, options: ReadOptions = {}): Promise<T | null> {
    return ((await this.#fetchJson(path, { absentStatuses: [404], ...options }))?.value ?? null) as T | null;
  }

  /** Fetches every page of an endpoint whose response body is an array. */
  async fetchList<T>(path: string, options: ReadOptions = {}): Promise<T[]> {
    return (await this.fetchOptionalList<T>(path, options)) ?? [];
  }

  /** Like `fetchList`, but returns null if the first page has an absent status. */
  async fetchOptionalList<T>(path: string, options: ReadOptions): Promise<T[] | null> {
    const { items, pages } = await this.fetchPages<T[], T>(path, (page) => page, options);
    return pages.length > 0 ? items : null;
  }

  /**
   * Fetches every page. A full page is followed even without a link to the next one, because its ETag does not change
   * when a next page is added.
   */
  async fetchPages<Page, T>(
    path: string,
    getItems: (page: Page) => T[],
    options: ReadOptions,
  ): Promise<{ items: T[]; pages: Page[] }> {
    const items: T[] = [];
    const pages: Page[] = [];
    for (let pageNumber = 1; pageNumber <= MAX_PAGES; pageNumber++) {
      const page = await this.#fetchJson(
        `${path}${path.includes('?') ? '&' : '?'}per_page=${PER_PAGE}${pageNumber > 1 ? `&page=${pageNumber}` : ''}`,
        // A later page that is absent would truncate the list unnoticed.
        pageNumber > 1 ? { ...options, absentStatuses: [] } : options,
      );
      const pageItems = page ? getItems(page.value as Page) : [];
      items.push(...pageItems);
      if (page) pages.push(page.value as Page);
      if (!page?.hasNext && pageItems.length < PER_PAGE) return { items, pages };
    }
    throw createUnreadableError(`${this.dialect.forgeName} returned more than ${MAX_PAGES} pages for ${path}`);
  }

  /**
   * Handles a missing resource: fails the watch on the first check. Later it may be transient, so only the check fails.
   */
  failNotFound(resourceName: string): Promise<string> {
    const hint = this.isAuthenticated ? '' : `. A private repository requires ${this.credentialCommand}`;
    const reason = `${this.dialect.forgeName} returned no ${resourceName} in ${this.name}${hint}`;
    return trigger.first ? failWatch(reason) : Promise.reject(createUnreadableError(reason));
  }

  /** Schedules a check for `delayMs` after the oldest response, or for when the responses expire if that is later. */
  async scheduleRecheck(delayMs: number): Promise<void> {
    const recheckAt = this.oldestReadAt + Math.max(delayMs, this.#pollIntervalMs);
    await again(Math.min(Math.max(recheckAt - Date.now(), 0), MAX_RECHECK_DELAY_MS));
  }

  /** Also updates the response times and `isAuthenticated`, whatever the status. */
  async #fetchJson(
    path: string,
    { absentStatuses = [], repo = this.name, cache }: ReadOptions,
  ): Promise<{ value: unknown; hasNext: boolean } | null> {
    const { status, headers, body, read_at, period_ms, authenticated } = await net.fetch(
      this.dialect.getRepoUrl(this.host, repo) + path,
      { headers: this.dialect.headers, ...(cache && { cache }) },
    );
    if (repo === this.name) this.isAuthenticated &&= authenticated;
    if (!cache) {
      this.oldestReadAt = Math.min(this.oldestReadAt, read_at);
      this.oldestServerTime = Math.min(this.oldestServerTime, Date.parse(headers['date'] ?? '') || read_at);
      this.#pollIntervalMs = Math.max(this.#pollIntervalMs, period_ms);
    }
    if (absentStatuses.includes(status)) return null;
    if (status !== 200)
      throw Object.assign(createUnreadableError(this.#explainStatus(status, path, repo, authenticated)), { status });
    const hasNext = /rel="next"/.test(headers['link'] ?? '') || Boolean(headers['x-next-page']);
    try {
      return { value: JSON.parse(body) as unknown, hasNext };
    } catch {
      throw createUnreadableError(
        `${this.host} returned a body that is not JSON for ${repo}${path.split('?')[0]}. A proxy or a sign-in page may be in front of ${this.dialect.forgeName}'s API`,
      );
    }
  }

  #explainStatus(status: number, path: string, repo: string, isAuthenticated: boolean): string {
    const { forgeName } = this.dialect;
    const resource = repo + path.split('?')[0];
    if (status !== 401)
      return (
        this.dialect.explainStatus?.(status, path, repo) ??
        `${forgeName} returned HTTP status ${status} for ${resource}`
      );
    return isAuthenticated
      ? `${forgeName} rejected the token with HTTP status 401. The operator can replace it with ${this.credentialCommand}`
      : `${forgeName} requires a token for ${resource}. The operator can set one with ${this.credentialCommand}`;
  }
}

/** Validates `params.repo` and calls `runCheck` with a client. The result says if a request had no token. */
export async function withRepoClient(
  params: RepoParams,
  dialect: ApiDialect,
  runCheck: (repo: RepoClient) => Promise<string>,
): Promise<string> {
  if (!dialect.repoPattern.test(params.repo)) return failWatch(`repo must be ${dialect.repoFormat}`);
  const repo = new RepoClient(params, dialect);
  const result = await runCheck(repo);
  return repo.isAuthenticated ? result : `${result}. No token covers this repository, so ${dialect.anonymousHint}`;
}
