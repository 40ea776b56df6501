import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { CommandExecution } from '../../../src/contract/command.ts';
import { escapeControlCharacters } from '../../../src/core/text.ts';
import { AsyncContent, Section } from '../../components/index.ts';
import { callOperation } from '../../lib/api.ts';
import { useLoad } from '../../lib/load.ts';

const POLL_INTERVAL_MS = 1000;
const FOLLOW_TOLERANCE_PX = 24;

export type CommandRef = Pick<CommandExecution, 'agent_id' | 'run'>;

/** Counts up while `isActive`. Output changes nothing in the store, so the page's own reloads do not show it. */
function usePollCount(isActive: boolean): number {
  const [pollCount, setPollCount] = useState(0);
  useEffect(() => {
    if (!isActive) return undefined;
    const timer = setInterval(() => document.hidden || setPollCount((count) => count + 1), POLL_INTERVAL_MS);
    return () => clearInterval(timer);
  }, [isActive]);
  return pollCount;
}

/** Keeps the last redraw of each line, as a terminal shows a progress bar. */
const applyCarriageReturns = (text: string): string =>
  text
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n');

/** Follows the end of `text`, unless the user has scrolled away from it. */
function LogText({ text }: { text: string }) {
  const elementRef = useRef<HTMLPreElement>(null);
  const isFollowing = useRef(true);
  useLayoutEffect(() => {
    if (isFollowing.current) elementRef.current?.scrollTo(0, elementRef.current.scrollHeight);
  }, [text]);
  return (
    <pre
      ref={elementRef}
      class="command-log"
      tabIndex={0}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        isFollowing.current = scrollHeight - scrollTop - clientHeight < FOLLOW_TOLERANCE_PX;
      }}
    >
      {escapeControlCharacters(applyCarriageReturns(text)) || 'No output.'}
    </pre>
  );
}

export function CommandLog({ execution: { agent_id, run, phase } }: { execution: CommandExecution }) {
  const pollCount = usePollCount(phase === 'running');
  const state = useLoad([run, phase, pollCount], () => callOperation('command.log', { agent_id, run }), {
    isLive: false,
    keepsPreviousData: true,
  });
  return (
    <Section title={phase === 'running' ? 'Live log' : 'Log'}>
      <AsyncContent state={state}>
        {({ text, is_truncated }) => (
          <>
            {is_truncated && (
              <p class="muted">
                This is the last 64 KiB. <code>heed logs {run}</code> prints all of it.
              </p>
            )}
            <LogText text={text} />
          </>
        )}
      </AsyncContent>
    </Section>
  );
}
