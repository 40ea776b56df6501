import type { ListedTemplate } from '../../../src/contract/operations/templates.ts';
import type { ListedPrincipal } from '../../../src/contract/operations/tokens.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad, type LoadState } from '../../lib/load.ts';

const PARTIAL_PRINCIPAL_COUNT = 100;

/** Loads every page, because a select must offer every choice. */
async function loadAllPages<Page extends { next_cursor: string | null }>(
  loadPage: (cursor: string | undefined) => Promise<Page>,
  cursor?: string,
): Promise<Page[]> {
  const page = await loadPage(cursor);
  return [page, ...(page.next_cursor === null ? [] : await loadAllPages(loadPage, page.next_cursor))];
}

async function loadPrincipals(isPartial: boolean): Promise<ListedPrincipal[]> {
  const pages = isPartial
    ? [await callOperation('principal.list', { limit: PARTIAL_PRINCIPAL_COUNT })]
    : await loadAllPages((cursor) => callOperation('principal.list', { cursor }));
  return pages.flatMap((page) => page.principals).toSorted((a, b) => (a.name < b.name ? -1 : 1));
}

async function loadTemplates(): Promise<ListedTemplate[]> {
  const pages = await loadAllPages((cursor) => callOperation('package.list', { cursor }));
  return pages.flatMap((page) => page.packages);
}

/** Returns the agents and people that the user may see, by name. With `isPartial`, returns only one short page. */
export const usePrincipals = ({ isPartial = false } = {}): LoadState<ListedPrincipal[]> =>
  useLoad(['principals', isPartial], () => loadPrincipals(isPartial), { keepsPreviousData: true });

export const useTemplates = (): LoadState<ListedTemplate[]> => useLoad('templates', loadTemplates);

export const findPrincipalName = (principals: ListedPrincipal[] | undefined, principalId: string): string =>
  principals?.find(({ id }) => id === principalId)?.name ?? '';
