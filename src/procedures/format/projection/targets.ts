import type { ProjectionFormat } from '../../../contract/enums.ts';

export const SHARED_DIRECTORY = '.heed/flows';
/** In the home. It has the text of shared procedures, so the daemon deletes it when a procedure is deleted. */
export const RENDER_CACHE_DIRECTORY = 'render-cache';

export interface ProjectionTarget {
  format: ProjectionFormat;
  /** Returns a procedure's path within the target. Undefined if the target is a user's file with an index block. */
  getFileName?: (name: string) => string;
  /**
   * `--all` writes the target if this path exists. Otherwise the target must be requested or already have generated
   * files.
   */
  markerPath?: string;
}

/** Whether `name` is that of a file that Heed writes beside a SKILL.md. */
export const isCompanionFileName = (name: string): boolean => /^(overview|notes|step-\d+)\.md$/.test(name);

const createSkillTarget = (markerPath?: string): ProjectionTarget => ({
  format: 'cursor_skill',
  getFileName: (name) => `${name}/SKILL.md`,
  ...(markerPath && { markerPath }),
});

/** The locations that harnesses read, by project-relative path. */
export const PROJECTION_TARGETS: Record<string, ProjectionTarget> = {
  '.agents/skills': createSkillTarget('.'),
  '.claude/skills': createSkillTarget('.'),
  '.cursor/skills': createSkillTarget(),
  '.github/skills': createSkillTarget(),
  '.gemini/skills': createSkillTarget(),
  '.windsurf/skills': createSkillTarget('.windsurf'),
  '.cursor/rules': { format: 'cursor_rule', getFileName: (name) => `${name}.mdc`, markerPath: '.cursor' },
  'AGENTS.md': { format: 'cli_runbook', markerPath: '.' },
  '.cursorrules': { format: 'cli_runbook', markerPath: '.cursorrules' },
  '.github/copilot-instructions.md': { format: 'cli_runbook', markerPath: '.github/copilot-instructions.md' },
};
