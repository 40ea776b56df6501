import type { Bundle, Projection } from '../../../contract/procedure.ts';
import type { ProjectionFormat } from '../../../contract/enums.ts';
import { listIndexedIds, MAX_ENTRY_LENGTH, renderIndexBlock } from './index-block.ts';
import { renderProjection, type RenderedProjection } from './render.ts';

export type Fidelity = NonNullable<Projection['fidelity']>;

/** These fields are derivable from a step's position in the text, so omitting them loses no information. */
const DERIVED_FIELD_PATTERN = /^(flow\.)?(schema|flow_id|step_id|truncated|steps)$/;

/** Wraps bundles in proxies, so that `dropped_fields` reflects the fields that a renderer actually read. */
class FieldTracker {
  readonly #presentFields = new Set<string>();
  readonly #accessedFields = new Set<string>();

  #trackRecord<T extends object>(record: T, prefix: string): T {
    for (const [field, value] of Object.entries(record))
      if (value !== null && !(Array.isArray(value) && value.length === 0)) this.#presentFields.add(prefix + field);
    return new Proxy(record, {
      get: (target, field) => {
        this.#accessedFields.add(prefix + String(field));
        return target[field as keyof T];
      },
    });
  }

  trackBundle({ flow, steps }: Bundle): Bundle {
    return {
      flow: this.#trackRecord(flow, 'flow.'),
      steps: steps.map((step) =>
        this.#trackRecord({ ...step, verification: this.#trackRecord(step.verification, 'verification.') }, ''),
      ),
    };
  }

  listDroppedFields(): string[] {
    const unreadFields = [...this.#presentFields.difference(this.#accessedFields)];
    return unreadFields.filter((field) => !DERIVED_FIELD_PATTERN.test(field)).toSorted();
  }
}

function describeAlterations(flowId: string, { alteredSections, companionFiles }: RenderedProjection): string {
  const command = `\`heed flow get ${flowId}\``;
  const source =
    companionFiles.size > 0 ? `${[...companionFiles.keys()].join(', ')} beside SKILL.md, and from ${command}` : command;
  return `Text that the harness would run, substitute or attach is omitted or escaped in: ${alteredSections.join(', ')}. The exact text is available from ${source}.`;
}

/** Omits `dropped_fields`, because tracking the fields doubles the time to render. */
export function renderWithNotes(
  bundle: Bundle,
  harness: ProjectionFormat,
): RenderedProjection & { fidelity: Partial<Fidelity> } {
  const projection = renderProjection(bundle, harness);
  const isAltered = projection.alteredSections.length > 0;
  return { ...projection, fidelity: isAltered ? { notes: describeAlterations(bundle.flow.flow_id, projection) } : {} };
}

export function renderWithFidelity(
  bundle: Bundle,
  harness: ProjectionFormat,
): RenderedProjection & { fidelity: Fidelity } {
  const tracker = new FieldTracker();
  const projection = renderWithNotes(tracker.trackBundle(bundle), harness);
  return { ...projection, fidelity: { dropped_fields: tracker.listDroppedFields(), ...projection.fidelity } };
}

export function renderIndexWithNotes(bundles: Bundle[]): { text: string; fidelity: Partial<Fidelity> } {
  const text = renderIndexBlock(bundles.map(({ flow }) => flow));
  const notes = `The index lists ${listIndexedIds(text).length} of ${bundles.length} procedures, each with at most ${MAX_ENTRY_LENGTH} characters of its title and summary, and no steps.`;
  return { text, fidelity: { notes } };
}

export function renderIndexWithFidelity(bundles: Bundle[]): { text: string; fidelity: Fidelity } {
  const tracker = new FieldTracker();
  const { text, fidelity } = renderIndexWithNotes(bundles.map((bundle) => tracker.trackBundle(bundle)));
  return { text, fidelity: { dropped_fields: tracker.listDroppedFields(), ...fidelity } };
}

export function buildProjection(bundle: Bundle, harness: ProjectionFormat): Projection {
  const { text, fidelity } = renderWithFidelity(bundle, harness);
  return {
    schema: 'knowtation.flow_projection/v0',
    flow_id: bundle.flow.flow_id,
    flow_version: bundle.flow.version,
    harness,
    rendered: text,
    generated_from_canonical: true,
    editable: false,
    fidelity,
  };
}
