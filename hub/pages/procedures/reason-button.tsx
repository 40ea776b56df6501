import { useState } from 'preact/hooks';
import { Dialog, DialogActions, Field, Form, type ChildrenProps } from '../../components/index.ts';

interface ReasonButtonProps extends ChildrenProps {
  title: string;
  consequence: string;
  submitLabel: string;
  isReasonOptional?: boolean;
  /** Resolves to the message for the toast. */
  onSubmit: (reason: string) => Promise<string>;
}

/** A destructive action, which first states its consequence and asks for a reason. */
export function ReasonButton({
  title,
  consequence,
  submitLabel,
  isReasonOptional,
  onSubmit,
  children,
}: ReasonButtonProps) {
  const [isOpen, setIsOpen] = useState(false);
  const closeDialog = (): void => setIsOpen(false);
  async function submitReason({ reason = '' }: Record<string, string>): Promise<string> {
    const message = await onSubmit(reason.trim());
    closeDialog();
    return message;
  }
  return (
    <>
      <button type="button" class="danger" onClick={() => setIsOpen(true)}>
        {children}
      </button>
      {isOpen && (
        <Dialog title={title} onClose={closeDialog}>
          <p>{consequence}</p>
          <Form onSubmit={submitReason}>
            <Field label={isReasonOptional ? 'Why (optional)' : 'Why'}>
              <input name="reason" maxLength={1000} required={!isReasonOptional} pattern=".*\S.*" />
            </Field>
            <DialogActions onCancel={closeDialog}>
              <button class="primary danger">{submitLabel}</button>
            </DialogActions>
          </Form>
        </Dialog>
      )}
    </>
  );
}
