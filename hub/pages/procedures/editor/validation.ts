import { useEffect, useState } from 'preact/hooks';
import type { Reply } from '../../../../src/contract/operations/index.ts';
import { listFieldLabels, parseStepPath } from '../../../../src/procedures/format/markdown/field-paths.ts';
import { callOperation } from '../../../lib/api.ts';
import { useLoad } from '../../../lib/load.ts';
import { listConflictLines } from './merge.ts';

const VALIDATION_DEBOUNCE_MS = 250;
const CONFLICT_MESSAGE = 'Both edits changed these lines. Keep the right text, and delete the three marker lines.';
const STEP_TEXT_LABELS: Record<string, string> = { owned_job: 'the title', instruction: 'the text' };

export interface Fault {
  line: number | null;
  message: string;
}

export type Validation = Omit<Reply<'procedure.validate'>, 'faults'> & { faults: Fault[] };

export interface ValidationRequest {
  vault_id: string;
  text: string;
  /** Null for a new procedure. */
  base_state_id: string | null;
}

/** Names a field as the Markdown form does: `steps[39].trigger` is "Step 40: When". */
function describePath(path: string): string {
  const stepPath = parseStepPath(path);
  if (!stepPath)
    return path
      .replace(/^flow\./, '')
      .replace(/\[(\d+)\]\.?/g, (_, index) => ` ${Number(index) + 1} `)
      .trimEnd();
  const { stepIndex, fieldPath } = stepPath;
  const label = STEP_TEXT_LABELS[fieldPath] ?? listFieldLabels(fieldPath)[0] ?? fieldPath;
  // A proof block's keys are written as they are stored.
  const checkKey = /^verification\.check\.(\w+)/.exec(fieldPath)?.[1];
  return `Step ${stepIndex + 1}${label && ': '}${checkKey ? `the proof's ${checkKey}` : label}`;
}

/** The daemon's messages about the base name request fields, which the editor does not show. */
function describeFault({ path, line, message, code }: Reply<'procedure.validate'>['faults'][number], isNew: boolean) {
  if (code === 'state_conflict' && isNew)
    return 'A procedure with this id exists already. Change the title, or set another flow_id in the frontmatter.';
  if (code === 'not_found')
    return 'No procedure has this flow_id. An edit must keep its flow_id. For another id, or if the procedure was deleted, download the draft and import it.';
  if (code) return message;
  return `${describePath(path) || (line === null ? 'The procedure' : 'This line')} ${message}`;
}

export async function validateText(request: ValidationRequest): Promise<Validation> {
  const conflicts = listConflictLines(request.text).map((line) => ({ line, message: CONFLICT_MESSAGE }));
  if (conflicts.length > 0) return { faults: conflicts, bundle: null, changes: [], warnings: [] };
  const reply = await callOperation('procedure.validate', { ...request, format: 'markdown' });
  const isNew = request.base_state_id === null;
  return {
    ...reply,
    faults: reply.faults.map((fault) => ({ line: fault.line, message: describeFault(fault, isNew) })),
  };
}

/** Validates after a pause in typing. `validation` is about an earlier text unless `isCurrent`. */
export function useValidation(request: ValidationRequest) {
  const [debouncedText, setDebouncedText] = useState(request.text);
  useEffect(() => {
    const timer = setTimeout(() => setDebouncedText(request.text), VALIDATION_DEBOUNCE_MS);
    return () => clearTimeout(timer);
  }, [request.text]);
  const sentRequest = { ...request, text: debouncedText };
  const { data, error } = useLoad(
    sentRequest,
    async () => ({ sentRequest, validation: await validateText(sentRequest) }),
    {
      isLive: false,
      keepsPreviousData: true,
    },
  );
  const isCurrent = data?.sentRequest.text === request.text && data.sentRequest.base_state_id === request.base_state_id;
  return { validation: data?.validation, isCurrent, error };
}
