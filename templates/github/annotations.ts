import type { RepoClient } from '../forge/client.ts';
import { truncateText } from '../shared/report.ts';

const MAX_ANNOTATIONS = 5;

interface Annotation {
  path: string;
  start_line: number;
  annotation_level: string | null;
  message: string | null;
}

/** Lists a check run's annotations, with failures first. */
export async function fetchAnnotationLines(repo: RepoClient, checkRunId: number): Promise<string[]> {
  const annotations = (await repo.fetchOptional<Annotation[]>(`/check-runs/${checkRunId}/annotations`)) ?? [];
  return annotations
    .toSorted((a, b) => Number(b.annotation_level === 'failure') - Number(a.annotation_level === 'failure'))
    .slice(0, MAX_ANNOTATIONS)
    .map(({ path, start_line, message }) =>
      truncateText(`${path}:${start_line}: ${message ?? ''}`.replace(/\s+/g, ' '), 160),
    );
}
