import type { ComponentChildren, ComponentProps } from 'preact';
import { useState } from 'preact/hooks';
import type { OperationName } from '../../src/contract/operations/index.ts';
import { canCall } from '../lib/session.ts';
import { Dialog, DialogActions } from './dialog.tsx';
import type { ChildrenProps } from './display.tsx';
import { Form } from './form.tsx';

interface DialogButtonProps {
  label: string;
  /** The button is omitted if the user's role may not call this operation. */
  operation: OperationName;
  isPrimary?: boolean;
  /** The dialog's title, by default `label`. */
  title?: string;
  children: (closeDialog: () => void) => ComponentChildren;
}

/** A button that opens a dialog. */
export function DialogButton({ label, operation, isPrimary, title = label, children }: DialogButtonProps) {
  const [isOpen, setIsOpen] = useState(false);
  if (!canCall(operation)) return null;
  const closeDialog = (): void => setIsOpen(false);
  return (
    <>
      <button type="button" class={isPrimary ? 'primary' : ''} onClick={() => setIsOpen(true)}>
        {label}
      </button>
      {isOpen && (
        <Dialog title={title} onClose={closeDialog}>
          {children(closeDialog)}
        </Dialog>
      )}
    </>
  );
}

type FormDialogButtonProps = Omit<DialogButtonProps, 'children'> &
  Pick<ComponentProps<typeof Form>, 'onSubmit'> &
  ChildrenProps & { submitLabel: string };

/** A button that opens a form with the fields in `children`. The dialog closes once `onSubmit` succeeds. */
export const FormDialogButton = ({ onSubmit, submitLabel, children, ...buttonProps }: FormDialogButtonProps) => (
  <DialogButton {...buttonProps}>
    {(closeDialog) => (
      <Form
        onSubmit={async (fields, form) => {
          const message = await onSubmit(fields, form);
          closeDialog();
          return message;
        }}
      >
        {children}
        <DialogActions onCancel={closeDialog}>
          <button class="primary">{submitLabel}</button>
        </DialogActions>
      </Form>
    )}
  </DialogButton>
);
