import { useEffect, useRef, useState } from 'preact/hooks';
import { buildHrefWithQuery, route, setQuery } from '../lib/router.ts';

const SEARCH_DEBOUNCE_MS = 60;

export type SelectOption = [value: string, label: string];

interface QueryFilterProps {
  name: string;
  label: string;
  options: SelectOption[];
  /** Set by an enclosing `Field`. */
  id?: string;
  /** Called when the user is about to open the select. */
  onHoverOrFocus?: () => void;
}

/** A select whose value is stored in the query parameter `name`. */
export function QueryFilter({ name, label, options, id, onHoverOrFocus }: QueryFilterProps) {
  return (
    <select
      id={id}
      aria-label={label}
      value={route.value.query[name] ?? options[0]?.[0]}
      onPointerEnter={onHoverOrFocus}
      onFocus={onHoverOrFocus}
      onChange={(event) => setQuery({ [name]: event.currentTarget.value })}
    >
      {options.map(([value, text]) => (
        <option value={value}>{text}</option>
      ))}
    </select>
  );
}

/** A search box whose text is stored in the query parameter `q`. */
export function SearchInput({ placeholder = 'Search' }: { placeholder?: string }) {
  const queryText = route.value.query['q'] ?? '';
  const [pendingText, setPendingText] = useState<string>();
  useEffect(() => {
    if (pendingText === undefined) return undefined;
    const timer = setTimeout(() => {
      setQuery({ q: pendingText });
      setPendingText((text) => (text === pendingText ? undefined : text));
    }, SEARCH_DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [pendingText]);
  return (
    <input
      type="search"
      aria-label="Search"
      placeholder={placeholder}
      value={pendingText ?? queryText}
      onInput={(event) => setPendingText(event.currentTarget.value)}
    />
  );
}

/** Links that set the query parameter `name`. The default tab has the value ''. */
export function Tabs({ name, options }: { name: string; options: SelectOption[] }) {
  const requestedTab = route.value.query[name];
  const currentTab = options.some(([value]) => value === requestedTab) ? requestedTab : '';
  const navRef = useRef<HTMLElement>(null);
  // At phone width the tabs scroll, and the current one may start outside the viewport.
  useEffect(() => {
    const nav = navRef.current;
    const link = nav?.querySelector('[aria-current]');
    if (nav && link)
      nav.scrollLeft += Math.max(0, link.getBoundingClientRect().right - nav.getBoundingClientRect().right);
  }, [currentTab]);
  return (
    <nav ref={navRef} class="tabs" aria-label={name}>
      {options.map(([value, label]) => (
        <a href={buildHrefWithQuery({ [name]: value })} aria-current={value === currentTab ? 'page' : undefined}>
          {label}
        </a>
      ))}
    </nav>
  );
}
