import type { VNode } from 'preact';
import { describeParamConstraint } from '../../../src/contract/describe-param.ts';
import { isListParam } from '../../../src/contract/list-param.ts';
import type { ListedTemplate } from '../../../src/contract/operations/templates.ts';
import type { ParamDeclaration } from '../../../src/contract/params.ts';
import { DAY, parseDurationOrThrow } from '../../../src/core/duration.ts';
import { AsyncContent, EmptyState, Field, Form, Page } from '../../components/index.ts';
import { buildHref, setQuery, type Query } from '../../lib/router.ts';
import { canCall } from '../../lib/session.ts';
import { createWatch, PARAM_FIELD_PREFIX } from './create-watch.ts';
import { formatParamLabel } from './format.ts';
import { usePrincipals, useTemplates } from './load.ts';

const DEFAULT_TEMPLATE = 'file';

/** Returns an element rather than a component, because `Field` reads its control's props. */
function buildParamControl(name: string, param: ParamDeclaration): VNode {
  const props = { name: PARAM_FIELD_PREFIX + name, required: param.default === undefined };
  if (param.type === 'enum') {
    // A select shows its first option, and keeps the user's choice when the page reloads its data.
    const values = param.values.toSorted((a, b) => Number(b === param.default) - Number(a === param.default));
    return (
      <select {...props}>
        {values.map((value) => (
          <option>{value}</option>
        ))}
      </select>
    );
  }
  if (param.type === 'timestamp') return <input {...props} type="datetime-local" />;
  if (isListParam(param)) return <textarea {...props} rows={2} placeholder="One on each line" />;
  const placeholder = String(
    param.default ?? ('under' in param ? `${param.under.at(-1) ?? '/path/to/project'}/…` : ''),
  );
  if (param.type === 'integer')
    return <input {...props} type="number" min={param.min} max={param.max} placeholder={placeholder} />;
  return <input {...props} placeholder={placeholder} />;
}

function describeField(param: ParamDeclaration): string | undefined {
  if (param.type === 'timestamp') return `In your time zone, at most ${param.max_ahead} ahead`;
  if (param.type === 'enum') return param.description;
  if (param.type === 'duration') return `${param.description ?? 'A duration'} (${param.min} to ${param.max})`;
  // The form has no checkout to take a default from.
  return param.description?.replace(/; this checkout.* by default$/, '') ?? describeParamConstraint(param);
}

function WatchForm({ template }: { template: ListedTemplate }) {
  const agents = usePrincipals().data?.filter(({ role, tokens }) => role === 'agent' && tokens.length > 0) ?? [];
  const maxLifetime = template.template?.max_lifetime ?? '1d';
  const defaultLifetime = template.fires_at || parseDurationOrThrow(maxLifetime) < DAY ? maxLifetime : '1d';
  return (
    <Form onSubmit={(fields) => createWatch(template, fields)}>
      <Field label="For the agent">
        <select name="agent_id" required>
          {agents.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
      </Field>
      {Object.entries(template.params ?? {})
        .filter(([, param]) => !param.internal || param.default === undefined)
        .map(([name, param]) => (
          <Field label={formatParamLabel(name)} hint={describeField(param)}>
            {buildParamControl(name, param)}
          </Field>
        ))}
      <Field label="Lifetime" hint={`Such as 30m or 2d, and at most ${maxLifetime}`}>
        <input name="expires_in" defaultValue={defaultLifetime} required />
      </Field>
      <Field label="Note" hint="What to do next. It comes back with the notice.">
        <input name="note" />
      </Field>
      <button class="primary">Set the watch</button>
    </Form>
  );
}

function TemplateForm({
  templates,
  name = DEFAULT_TEMPLATE,
}: {
  templates: ListedTemplate[];
  name: string | undefined;
}) {
  const template = templates.find((candidate) => candidate.package === name) ?? templates[0];
  if (!template) return <EmptyState title="No template is approved">Approve one in the tray first.</EmptyState>;
  return (
    <div class="new-watch">
      <div class="stack">
        <Field label="Template" hint={template.purpose}>
          <select value={template.package} onChange={(event) => setQuery({ template: event.currentTarget.value })}>
            {templates.map((candidate) => (
              <option key={candidate.package}>{candidate.package}</option>
            ))}
          </select>
        </Field>
      </div>
      <WatchForm key={template.package} template={template} />
    </div>
  );
}

export function NewWatchPage({ query }: { query: Query }) {
  const state = useTemplates();
  return (
    <Page title="New watch" breadcrumb={['Watches', buildHref(['watches'])]}>
      {canCall('flow.instantiate') ? (
        <AsyncContent state={state}>
          {(templates) => (
            <TemplateForm templates={templates.filter(({ params }) => params)} name={query['template']} />
          )}
        </AsyncContent>
      ) : (
        <EmptyState title="Only the operator can set a watch here">
          Your agents set their own with <code>heed watch</code>.
        </EmptyState>
      )}
    </Page>
  );
}
