import { signal } from '@preact/signals';
import type { IconNode } from 'lucide';
import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import type { LoadState } from '../lib/load.ts';
import { Icon, type ChildrenProps } from './display.tsx';

export const pageTitle = signal('Hub');

interface PageProps extends ChildrenProps {
  title: string;
  breadcrumb?: [label: string, href: string];
  subtitle?: ComponentChildren;
  actions?: ComponentChildren;
}

export function Page({ title, breadcrumb, subtitle, actions, children }: PageProps) {
  useEffect(() => void (pageTitle.value = title), [title]);
  return (
    <>
      <header class="page-head">
        <div>
          {breadcrumb && (
            <a class="trail" href={breadcrumb[1]}>
              {breadcrumb[0]}
            </a>
          )}
          <h1>{title}</h1>
          {subtitle && <p class="facts">{subtitle}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </>
  );
}

export const Section = ({
  title,
  actions,
  children,
}: { title: string; actions?: ComponentChildren } & ChildrenProps) => (
  <section>
    <div class="section-head">
      <h2>{title}</h2>
      {actions && <div class="actions">{actions}</div>}
    </div>
    {children}
  </section>
);

export const ErrorMessage = ({ children }: ChildrenProps) => (
  <p class="callout bad" role="alert">
    {children}
  </p>
);

export function AsyncContent<T>({
  state,
  children,
}: {
  state: LoadState<T>;
  children: (data: T) => ComponentChildren;
}) {
  if (state.error) return <ErrorMessage>{state.error}</ErrorMessage>;
  return state.data === undefined ? <p class="loading">Loading…</p> : <>{children(state.data)}</>;
}

export const EmptyState = ({
  title,
  icon,
  actions,
  children,
}: { title: string; icon?: IconNode; actions?: ComponentChildren } & ChildrenProps) => (
  <div class="empty">
    {icon && <Icon icon={icon} size={24} />}
    <h2>{title}</h2>
    <p>{children}</p>
    {actions && <div class="actions">{actions}</div>}
  </div>
);
