import {
  Blocks,
  BookOpen,
  Eye,
  Inbox,
  LayoutDashboard,
  ListChecks,
  ScrollText,
  Settings,
  Users,
  type IconNode,
} from 'lucide';
import type { ComponentType } from 'preact';
import type { PageProps } from './lib/router.ts';

export interface PageRoute {
  /** The first path segment after /hub/. */
  path: string;
  label: string;
  icon: IconNode;
  /** The key that opens the page after `g`. */
  shortcutKey: string;
  /** Each page is a separate chunk, loaded on its first visit. */
  load: () => Promise<{ default: ComponentType<PageProps> }>;
}

/** In navigation order. The first is the landing page. */
export const PAGE_ROUTES: PageRoute[] = [
  {
    path: 'overview',
    label: 'Overview',
    icon: LayoutDashboard,
    shortcutKey: 'o',
    load: () => import('./pages/overview/index.tsx'),
  },
  { path: 'tray', label: 'Tray', icon: Inbox, shortcutKey: 't', load: () => import('./pages/tray/index.tsx') },

  { path: 'watches', label: 'Watches', icon: Eye, shortcutKey: 'w', load: () => import('./pages/watches/index.tsx') },
  {
    path: 'templates',
    label: 'Templates',
    icon: Blocks,
    shortcutKey: 'm',
    load: () => import('./pages/templates/index.tsx'),
  },

  {
    path: 'procedures',
    label: 'Procedures',
    icon: BookOpen,
    shortcutKey: 'p',
    load: () => import('./pages/procedures/index.tsx'),
  },
  { path: 'runs', label: 'Runs', icon: ListChecks, shortcutKey: 'r', load: () => import('./pages/runs/index.tsx') },

  { path: 'people', label: 'People', icon: Users, shortcutKey: 'e', load: () => import('./pages/people/index.tsx') },
  { path: 'audit', label: 'Audit', icon: ScrollText, shortcutKey: 'a', load: () => import('./pages/audit/index.tsx') },
  {
    path: 'settings',
    label: 'Settings',
    icon: Settings,
    shortcutKey: 's',
    load: () => import('./pages/settings/index.tsx'),
  },
];

export const findPageRoute = (path: string | undefined): PageRoute | undefined =>
  path ? PAGE_ROUTES.find((pageRoute) => pageRoute.path === path) : PAGE_ROUTES[0];
