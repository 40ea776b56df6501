import { quoteShellArgument } from '../../core/text.ts';

const LOOPBACK_HOST_PATTERN = /^(?:localhost|127\.\d+\.\d+\.\d+|0\.0\.0\.0|\[::1?\])$/;

/** Parses a URL as a person types it, with or without a scheme. */
const parseTypedUrl = (text: string): URL | null => URL.parse(text.includes('://') ? text : `http://${text}`);

/** If `text` is a URL on this machine, returns a message with the `port` watch to use instead. */
export function findLoopbackUrlHint(text: string): string | undefined {
  const url = parseTypedUrl(text);
  if (!url || !LOOPBACK_HOST_PATTERN.test(url.hostname)) return undefined;
  const pathFlag = url.protocol === 'https:' ? '' : ` --path ${quoteShellArgument(url.pathname)}`;
  const port = url.port || (url.protocol === 'https:' ? 443 : 80);
  return `A url watch cannot reach this machine. Run: heed watch port ${port}${pathFlag}`;
}

/** Explains why there is no `url` template, which exists only once a host is allowed. */
export function describeMissingUrlTemplate(url: string | undefined): string {
  const host = (url && parseTypedUrl(url)?.hostname) || 'HOST';
  return (
    findLoopbackUrlHint(url ?? '') ??
    `No url template is approved, because it needs an allowed host. To ask for access, run: heed allow ${quoteShellArgument(host)}`
  );
}
