import { Check, Copy } from 'lucide';
import { useEffect, useState } from 'preact/hooks';
import type { OperationName } from '../../src/contract/operations/index.ts';
import { REPEAT_GUARD_PROPS, useAction, type Action } from '../lib/actions.ts';
import { canCall } from '../lib/session.ts';
import { Dialog, DialogActions } from './dialog.tsx';
import { Icon, type ChildrenProps } from './display.tsx';

const COPIED_LABEL_DURATION_MS = 2000;

interface ButtonProps extends ChildrenProps {
  onClick: Action;
  /** The button is omitted if the user's role may not call this operation. */
  operation?: OperationName;
  variant?: 'primary' | 'danger' | 'quiet' | '';
  /** Asks this question in a dialog before `onClick`. */
  confirmMessage?: string;
  /** What the action will do, below `confirmMessage`. */
  confirmDetail?: string;
  /** The accessible name, where several buttons have the same text. It must start with that text. */
  label?: string;
  isDisabled?: boolean;
}

/** Runs a mutation once per activation, and shows its message or error in a toast. */
export function Button({
  onClick,
  operation,
  variant = '',
  confirmMessage,
  confirmDetail,
  label,
  isDisabled,
  children,
}: ButtonProps) {
  const { isBusy, runAction } = useAction();
  const [isConfirming, setIsConfirming] = useState(false);
  if (operation && !canCall(operation)) return null;
  const closeDialog = (): void => setIsConfirming(false);
  const startAction = (): void => {
    closeDialog();
    runAction(onClick);
  };
  return (
    <>
      <button
        type="button"
        class={variant}
        aria-label={label}
        aria-busy={isBusy}
        disabled={isDisabled}
        onClick={confirmMessage ? () => setIsConfirming(true) : startAction}
        {...REPEAT_GUARD_PROPS}
      >
        {children}
      </button>
      {isConfirming && confirmMessage && (
        <Dialog title={confirmMessage} onClose={closeDialog}>
          {confirmDetail && <p>{confirmDetail}</p>}
          <DialogActions onCancel={closeDialog}>
            <button type="button" class={`primary ${variant}`} onClick={startAction} {...REPEAT_GUARD_PROPS}>
              {children}
            </button>
          </DialogActions>
        </Dialog>
      )}
    </>
  );
}

export function CopyButton({ text, children = 'Copy' }: { text: string } & ChildrenProps) {
  const [isCopied, setIsCopied] = useState(false);
  useEffect(() => {
    if (!isCopied) return undefined;
    const timer = setTimeout(() => setIsCopied(false), COPIED_LABEL_DURATION_MS);
    return () => clearTimeout(timer);
  }, [isCopied]);
  return (
    <Button onClick={() => navigator.clipboard.writeText(text).then(() => setIsCopied(true))}>
      <Icon icon={isCopied ? Check : Copy} size={14} />
      <span aria-live="polite">{isCopied ? 'Copied' : children}</span>
    </Button>
  );
}
