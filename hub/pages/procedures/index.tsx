import { AsyncContent } from '../../components/index.ts';
import { useLoad } from '../../lib/load.ts';
import { buildHref, type PageProps } from '../../lib/router.ts';
import type { EditorProps } from './editor/editor.tsx';
import { ProcedureList } from './procedure-list.tsx';
import { toProcedureRef } from './procedure-ref.ts';
import { ProcedurePage } from './procedure.tsx';

/** The editor's library is several times the size of any page, so it is a separate chunk. */
function LazyEditor(props: EditorProps) {
  const editorModule = useLoad('editor', () => import('./editor/editor.tsx'), { isLive: false });
  return <AsyncContent state={editorModule}>{({ Editor }) => <Editor {...props} />}</AsyncContent>;
}

export default function ProceduresPage({ segments, query }: PageProps) {
  const [vaultId, flow_id, mode] = segments;
  if (!vaultId || !flow_id) return <ProcedureList query={query} />;
  const procedureRef = toProcedureRef(vaultId, { flow_id, scope: query['scope'] });
  const key = buildHref(segments, { scope: procedureRef.scope });
  if (flow_id === 'new') return <LazyEditor key={key} vaultId={vaultId} mode="new" />;
  if (mode === 'edit' || mode === 'duplicate')
    return <LazyEditor key={key} vaultId={vaultId} mode={mode} procedureRef={procedureRef} />;
  return <ProcedurePage key={key} procedureRef={procedureRef} query={query} />;
}
