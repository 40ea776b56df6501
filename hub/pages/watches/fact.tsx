import type { ChildrenProps } from '../../components/index.ts';

/** One row of a `<dl>`. It is omitted if it has no value. */
export const Fact = ({ label, children }: { label: string } & ChildrenProps) =>
  children ? (
    <>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </>
  ) : null;
