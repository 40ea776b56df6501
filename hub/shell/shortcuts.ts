import { buildHref, navigate } from '../lib/router.ts';
import { PAGE_ROUTES } from '../routes.ts';

const isTextEntry = ({ metaKey, ctrlKey, altKey, target }: KeyboardEvent): boolean =>
  metaKey ||
  ctrlKey ||
  altKey ||
  (target instanceof Element && target.closest('input, textarea, select, dialog, [contenteditable]') !== null);

export function registerShortcuts(): void {
  let previousKey = '';
  addEventListener('keydown', (event) => {
    // An event from a shadow tree is retargeted to its host, which hides an editor's focus.
    if (isTextEntry(event) || event.composedPath()[0] !== event.target) return;
    const pageRoute = previousKey === 'g' && PAGE_ROUTES.find(({ shortcutKey }) => shortcutKey === event.key);
    const searchInput = event.key === '/' && document.querySelector<HTMLElement>('[type=search]');
    previousKey = event.key;
    if (pageRoute) navigate(buildHref([pageRoute.path]));
    if (!searchInput) return;
    event.preventDefault();
    searchInput.focus();
  });
}
