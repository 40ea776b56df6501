import { useEffect } from 'preact/hooks';
import { EmptyState, ErrorMessage, Page, pageTitle } from '../components/index.ts';
import { isConnected } from '../lib/api.ts';
import { useOperation } from '../lib/load.ts';
import { route } from '../lib/router.ts';
import { currentUser, useCurrentUserLoader } from '../lib/session.ts';
import { findPageRoute } from '../routes.ts';
import { useAttentionCount } from './attention-count.ts';
import { Navigation } from './navigation.tsx';
import { PageOutlet } from './page-outlet.tsx';

function DocumentTitle({ trayCount }: { trayCount: number }) {
  const count = useAttentionCount(trayCount);
  const title = `${count > 0 ? `(${count}) ` : ''}${pageTitle.value} · Heed`;
  useEffect(() => {
    document.title = title;
    return () => void (document.title = 'Heed');
  }, [title]);
  return null;
}

function Layout() {
  const pageRoute = findPageRoute(route.value.segments[0]);
  const trayCount = useOperation('tray.count', {}).data?.count ?? 0;
  return (
    <div class="shell">
      <Navigation currentRoute={pageRoute} trayCount={trayCount} />
      <main tabIndex={-1}>
        {!isConnected.value && (
          <p class="callout warn" role="status">
            Heed cannot be reached, so this may be out of date. Run <code>heed hub</code> to start it; this page
            reconnects by itself.
          </p>
        )}
        {pageRoute ? (
          <PageOutlet key={pageRoute.path} pageRoute={pageRoute} />
        ) : (
          <Page title="No such page">
            <EmptyState title="Nothing is at this address">Choose a page from the navigation.</EmptyState>
          </Page>
        )}
      </main>
      <DocumentTitle trayCount={trayCount} />
    </div>
  );
}

/** Renders nothing until the user is known, because painting a placeholder would delay the page's requests. */
export function Shell() {
  const error = useCurrentUserLoader();
  if (error)
    return (
      <main>
        <ErrorMessage>{error}</ErrorMessage>
      </main>
    );
  return currentUser.value || !isConnected.value ? <Layout /> : null;
}
