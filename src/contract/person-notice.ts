/** The payload of the outgoing webhook. */
export interface PersonNotice {
  kind: 'tray' | 'watch' | 'untaken' | 'hello';
  title: string;
  body: string;
}
