export const addSubscriberWorktrees = (): string[] => [
  `alter table watch_subscribers add column worktree text`,
  `alter table inbox_items add column worktree text`,
  `create index subscribers_by_worktree on watch_subscribers (worktree) where worktree is not null`,
  `create index runs_by_worktree on runs (worktree) where worktree is not null`,
];
