import { useErrorBoundary } from 'preact/hooks';
import { getErrorMessage } from '../../src/core/errors.ts';
import { EmptyState, Page } from '../components/index.ts';
import { useLoad } from '../lib/load.ts';
import { route } from '../lib/router.ts';
import { currentUser } from '../lib/session.ts';
import type { PageRoute } from '../routes.ts';

/** A browser does not retry a failed module import, and an upgrade renames the chunks, so only a reload helps. */
function PageError({ title, message }: { title: string; message: string }) {
  const reloadButton = (
    <button type="button" onClick={() => location.reload()}>
      Reload
    </button>
  );
  return (
    <Page title={title}>
      <EmptyState title="This page could not be shown" actions={reloadButton}>
        Heed may have been stopped or upgraded since this tab was opened. {message}
      </EmptyState>
    </Page>
  );
}

/** A page that is here renders with the shell, so its requests are sent before the first paint. */
const loadedPages = new Map<PageRoute, Awaited<ReturnType<PageRoute['load']>>>();

export async function loadPage(pageRoute: PageRoute): Promise<void> {
  loadedPages.set(pageRoute, await pageRoute.load());
}

/** Loads the chunk of `pageRoute`, and renders its page once the user's permissions are known. */
export function PageOutlet({ pageRoute }: { pageRoute: PageRoute }) {
  const pageModule = loadedPages.get(pageRoute);
  const loadError = useLoad(pageRoute.path, async () => pageModule ?? loadPage(pageRoute), { isLive: false }).error;
  const renderError: unknown = useErrorBoundary()[0];
  const error = loadError ?? renderError;
  if (error) return <PageError title={pageRoute.label} message={getErrorMessage(error)} />;
  if (!pageModule || !currentUser.value) return <p class="loading">Loading…</p>;
  return <pageModule.default segments={route.value.segments.slice(1)} query={route.value.query} />;
}
