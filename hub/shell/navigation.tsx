import { Menu, X } from 'lucide';
import { useEffect, useState } from 'preact/hooks';
import { Button, Icon } from '../components/index.ts';
import { signOut } from '../lib/api.ts';
import { buildHref, route } from '../lib/router.ts';
import { currentUser } from '../lib/session.ts';
import { PAGE_ROUTES, type PageRoute } from '../routes.ts';
import { Logo } from './logo.tsx';

/** A sidebar, which at phone width collapses into a bar with a Menu button. */
export function Navigation({ currentRoute, trayCount }: { currentRoute: PageRoute | undefined; trayCount: number }) {
  const [isMenuOpen, setIsMenuOpen] = useState(false);
  useEffect(() => setIsMenuOpen(false), [route.value]);
  const countBadge = trayCount > 0 && <span class="count">{trayCount}</span>;
  return (
    <header class="side">
      <button type="button" class="skip-link" onClick={() => document.querySelector('main')?.focus()}>
        Skip to content
      </button>
      <a class="brand" href={buildHref([''])}>
        <Logo size={22} />
        Heed
      </a>
      <button type="button" class="menu-button" aria-expanded={isMenuOpen} onClick={() => setIsMenuOpen(!isMenuOpen)}>
        <Icon icon={isMenuOpen ? X : Menu} />
        Menu
        {!isMenuOpen && countBadge && (
          <span class="count" aria-hidden="true">
            {trayCount}
          </span>
        )}
      </button>
      <nav aria-label="Pages">
        {PAGE_ROUTES.map((pageRoute) => (
          <a href={buildHref([pageRoute.path])} aria-current={pageRoute === currentRoute ? 'page' : undefined}>
            <Icon icon={pageRoute.icon} />
            {pageRoute.label} {pageRoute.path === 'tray' && countBadge}
          </a>
        ))}
      </nav>
      <div class="me">
        <p title={currentUser.value?.name}>
          {currentUser.value?.name}
          {currentUser.value?.role !== currentUser.value?.name && <small>{currentUser.value?.role}</small>}
        </p>
        <Button onClick={() => signOut({ all: false })}>Sign out</Button>
      </div>
    </header>
  );
}
