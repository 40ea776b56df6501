import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import type { ChildrenProps } from './display.tsx';

/** A modal dialog, open while it is rendered. Escape calls `onClose`, and closing restores the previous focus. */
export function Dialog({ title, onClose, children }: { title: string; onClose: () => void } & ChildrenProps) {
  const dialogRef = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const dialog = dialogRef.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  const hasReceivedFirstClick = useRef(false);
  /** The second click of a double click on the opening button would hit whichever control appears under the pointer. */
  function dropOpeningDoubleClick(event: MouseEvent): void {
    hasReceivedFirstClick.current ||= event.detail === 1;
    if (event.detail < 2 || hasReceivedFirstClick.current) return;
    event.preventDefault();
    event.stopPropagation();
  }
  return (
    <dialog
      onMouseDownCapture={dropOpeningDoubleClick}
      onClickCapture={dropOpeningDoubleClick}
      ref={dialogRef}
      aria-labelledby={titleId}
      onClose={(event) => event.currentTarget.isConnected && onClose()}
    >
      <h2 id={titleId}>{title}</h2>
      {children}
    </dialog>
  );
}

export const DialogActions = ({ onCancel, children }: { onCancel: () => void } & ChildrenProps) => (
  <div class="actions">
    <button type="button" onClick={onCancel}>
      Cancel
    </button>
    {children}
  </div>
);
