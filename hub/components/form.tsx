import { cloneElement, createContext, type VNode } from 'preact';
import { useContext, useEffect, useId, useRef, useState } from 'preact/hooks';
import { Refusal } from '../../src/contract/refusal.ts';
import { getErrorMessage } from '../../src/core/errors.ts';
import { REPEAT_GUARD_PROPS, useAction } from '../lib/actions.ts';
import type { ChildrenProps } from './display.tsx';
import type { SelectOption } from './filters.tsx';
import { ErrorMessage } from './page.tsx';

interface FormError {
  message: string;
  /** The `name` of the control that the error is about. */
  fieldName?: string | undefined;
  /** The predicate of a sentence about the field, such as "must be at least 8 characters". */
  issue?: string | undefined;
}

const FormErrorContext = createContext<FormError | undefined>(undefined);

/** Returns an error for `onSubmit` to throw, which the field shows as "LABEL ISSUE.". */
export const createFieldError = (fieldName: string, issue: string): Refusal =>
  new Refusal('invalid_params', `${fieldName} ${issue}.`, { field: fieldName, issue });

function toFormError(error: unknown, form: HTMLFormElement | null): FormError {
  const { field, issue } = (error instanceof Refusal && error.detail) || {};
  // An error in an array element, such as `hosts[0]`, belongs to the control of the array.
  const fieldName = typeof field === 'string' ? field.replace(/\[\d+\]$/, '') : '';
  const hasField = form?.querySelector(`.field [name="${CSS.escape(fieldName)}"]`);
  return {
    message: getErrorMessage(error),
    ...(hasField && { fieldName, issue: typeof issue === 'string' ? issue : undefined }),
  };
}

interface FormProps extends ChildrenProps {
  /** Receives the values by control name. It may resolve to a message for the toast. */
  onSubmit: (fields: Record<string, string>, form: HTMLFormElement) => Promise<string | void>;
  layout?: 'stack' | 'inline';
}

/** Submits once per activation. A refusal is shown at the field that its `detail.field` names, or above the fields. */
export function Form({ onSubmit, layout = 'stack', children }: FormProps) {
  const formRef = useRef<HTMLFormElement>(null);
  const [error, setError] = useState<FormError>();
  const { isBusy, runAction } = useAction((cause) => setError(toFormError(cause, formRef.current)));
  useEffect(() => formRef.current?.querySelector<HTMLElement>('[aria-invalid=true]')?.focus(), [error]);
  const handleSubmit = (event: SubmitEvent): void => {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    const fields = Object.fromEntries(new FormData(form, event.submitter)) as Record<string, string>;
    setError(undefined);
    runAction(() => onSubmit(fields, form));
  };
  return (
    <form ref={formRef} class={layout} aria-busy={isBusy} onSubmit={handleSubmit} {...REPEAT_GUARD_PROPS}>
      {error && !error.fieldName && <ErrorMessage>{error.message}</ErrorMessage>}
      <FormErrorContext.Provider value={error}>{children}</FormErrorContext.Provider>
    </form>
  );
}

interface FieldProps {
  label: string;
  hint?: string | undefined;
  /** One `input`, `select` or `textarea` element with a `name`. */
  children: VNode;
}

export function Field({ label, hint, children: control }: FieldProps) {
  const id = useId();
  const error = useContext(FormErrorContext);
  const isInvalid = error?.fieldName !== undefined && error.fieldName === (control.props as { name?: string }).name;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {cloneElement(control, { id, 'aria-invalid': isInvalid, 'aria-describedby': `${id}-help` })}
      <div id={`${id}-help`}>
        {isInvalid && (
          <span class="field-error" role="alert">
            {error.issue ? `${label} ${error.issue}.` : error.message}
          </span>
        )}
        {hint && <small>{hint}</small>}
      </div>
    </div>
  );
}

export const Checkbox = ({
  name,
  value = 'on',
  isChecked,
  children,
}: { name: string; value?: string; isChecked: boolean } & ChildrenProps) => (
  <label class="checkbox">
    <input type="checkbox" name={name} value={value} defaultChecked={isChecked} />
    {children}
  </label>
);

interface CheckboxGroupProps {
  name: string;
  label: string;
  options: SelectOption[];
  checkedValues: readonly string[];
}

/** Read the submitted values with `getCheckedValues`. */
export const CheckboxGroup = ({ name, label, options, checkedValues }: CheckboxGroupProps) => (
  <fieldset>
    <legend>{label}</legend>
    <div class="checkbox-list">
      {options.map(([value, text]) => (
        <Checkbox key={value} name={name} value={value} isChecked={checkedValues.includes(value)}>
          {text}
        </Checkbox>
      ))}
    </div>
  </fieldset>
);

export const getCheckedValues = (form: HTMLFormElement, name: string): string[] =>
  new FormData(form).getAll(name) as string[];

/** Splits the text of a list field at line breaks, or at `separator`. */
export const splitList = (text = '', separator = /[\r\n]+/): string[] =>
  text
    .split(separator)
    .map((item) => item.trim())
    .filter(Boolean);
