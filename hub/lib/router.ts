import { signal } from '@preact/signals';

const BASE_PATH = '/hub';

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

const parseLocation = () => ({
  segments: location.pathname
    .slice(BASE_PATH.length + 1)
    .split('/')
    .map(decodeSegment),
  query: Object.fromEntries(new URLSearchParams(location.search)) as Query,
});

export type Query = Record<string, string | undefined>;

export const route = signal(parseLocation());

export function buildHref(segments: string[], query: Query = {}): string {
  const search = new URLSearchParams(
    Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1])),
  ).toString();
  return `${BASE_PATH}/${segments.map(encodeURIComponent).join('/')}${search && `?${search}`}`;
}

/** Returns the current URL with `overrides` in its query. Clears `cursor`, so a new filter starts at the first page. */
export const buildHrefWithQuery = (overrides: Query): string =>
  buildHref(route.value.segments, { ...route.value.query, cursor: undefined, ...overrides });

export function navigate(url: string, { replace = false } = {}): void {
  history[replace ? 'replaceState' : 'pushState'](null, '', url);
  route.value = parseLocation();
  if (!replace) scrollTo(0, 0);
}

/** Changes query parameters without adding a history entry. An empty or undefined value removes its parameter. */
export const setQuery = (overrides: Query): void => navigate(buildHrefWithQuery(overrides), { replace: true });

export function startRouter(): void {
  addEventListener('popstate', () => {
    route.value = parseLocation();
  });
  addEventListener('click', (event) => {
    const url = event.target instanceof Element ? event.target.closest('a')?.getAttribute('href') : undefined;
    if (!url?.startsWith(BASE_PATH) || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    navigate(url);
  });
}

/** A page's props: the path segments after the page's name, and the query. */
export interface PageProps {
  segments: string[];
  query: Query;
}
