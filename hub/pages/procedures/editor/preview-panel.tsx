import { useRef } from 'preact/hooks';
import { escapeLine } from '../../../../src/core/text.ts';
import { Tabs } from '../../../components/index.ts';
import { route } from '../../../lib/router.ts';
import { ChangeList } from '../changes.tsx';
import { ProcedureContent } from '../procedure-content.tsx';
import type { Validation } from './validation.ts';

interface PreviewPanelProps {
  validation: Validation | undefined;
  isNew: boolean;
  onSelectLine: (line: number) => void;
}

/** The errors of the text, and its last valid state as a page and as a list of changes. */
export function PreviewPanel({ validation, isNew, onSelectLine }: PreviewPanelProps) {
  const lastValidRef = useRef<Validation | undefined>(undefined);
  if (validation?.bundle) lastValidRef.current = validation;
  const { bundle, changes = [] } = lastValidRef.current ?? {};
  const { faults = [], warnings = [] } = validation ?? {};
  return (
    <>
      {faults.length > 0 && (
        <ul class="editor-faults" aria-label="Errors">
          {faults.map(({ line, message }) => (
            <li class="callout bad">
              {line !== null && (
                <button type="button" onClick={() => onSelectLine(line)}>
                  Line {line}
                </button>
              )}
              {escapeLine(message)}
            </li>
          ))}
        </ul>
      )}
      {warnings.map((warning) => (
        <p class="callout warn">{warning}</p>
      ))}
      {!isNew && (
        <Tabs
          name="panel"
          options={[
            ['', 'Preview'],
            ['changes', `Changes (${changes.length})`],
          ]}
        />
      )}
      {bundle && faults.length > 0 && <p class="muted">This shows the last valid text.</p>}
      {route.value.query['panel'] === 'changes' && !isNew ? (
        <ChangeList changes={changes} />
      ) : (
        bundle && (
          <>
            <h2 class="editor-title">{escapeLine(bundle.flow.title)}</h2>
            <ProcedureContent {...bundle} />
          </>
        )
      )}
    </>
  );
}
