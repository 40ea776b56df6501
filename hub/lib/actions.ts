import { signal } from '@preact/signals';
import { useRef, useState } from 'preact/hooks';
import { getErrorMessage } from '../../src/core/errors.ts';
import { invalidateData } from './api.ts';

const TOAST_DURATION_MS = 4000;
const ERROR_TOAST_DURATION_MS = 12_000;

/** A mutation. It may resolve to a message for the toast. */
export type Action = () => Promise<string | void>;

interface Toast {
  text: string;
  isError: boolean;
}

export const toast = signal<Toast | undefined>(undefined);

function showToast(message: Toast): void {
  toast.value = message;
  setTimeout(
    () => {
      if (toast.value === message) toast.value = undefined;
    },
    message.isError ? ERROR_TOAST_DURATION_MS : TOAST_DURATION_MS,
  );
}

const showErrorToast = (error: unknown): void => showToast({ text: getErrorMessage(error), isError: true });

/** Returns `runAction`, which ignores calls while an action is in flight, and reloads the page's data afterwards. */
export function useAction(onError = showErrorToast): { isBusy: boolean; runAction: (action: Action) => void } {
  const [isBusy, setIsBusy] = useState(false);
  // State changes only at the next render, which may follow a second click.
  const isInFlight = useRef(false);
  async function runExclusively(action: Action): Promise<void> {
    if (isInFlight.current) return;
    isInFlight.current = true;
    setIsBusy(true);
    toast.value = undefined;
    try {
      const message = await action();
      if (message) showToast({ text: message, isError: false });
    } catch (error) {
      onError(error);
    }
    isInFlight.current = false;
    setIsBusy(false);
    invalidateData();
  }
  return { isBusy, runAction: (action) => void runExclusively(action) };
}

/**
 * Spread onto a mutating control. A local request completes between the clicks of a double click, so the second
 * click, and the repeats of a held Enter key, must be dropped even when no action is in flight.
 */
export const REPEAT_GUARD_PROPS = {
  onClickCapture(event: MouseEvent): void {
    if (event.detail < 2 || !(event.target instanceof Element && event.target.closest('button'))) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  },
  onKeyDownCapture(event: KeyboardEvent): void {
    if (
      event.repeat &&
      event.key === 'Enter' &&
      event.target instanceof Element &&
      event.target.matches('button, input')
    )
      event.preventDefault();
  },
};
