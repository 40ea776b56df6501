import type { ChildrenProps } from '../../components/index.ts';

/** Shows a filter that a link has set, and that has no control of its own. */
export const FilterNotice = ({ clearHref, children }: { clearHref: string } & ChildrenProps) => (
  <p class="callout info">
    Filtered by {children}.{' '}
    <a class="link" href={clearHref}>
      Remove this filter
    </a>
  </p>
);
