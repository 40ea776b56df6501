import { Download, type IconNode } from 'lucide';
import { Button, Icon, type ChildrenProps } from '../../components/index.ts';

const OBJECT_URL_LIFETIME_MS = 60_000;

interface DownloadButtonProps extends ChildrenProps {
  fileName: string;
  loadText: () => string | Promise<string>;
  icon?: IconNode;
}

export function DownloadButton({ fileName, loadText, icon = Download, children = 'Download' }: DownloadButtonProps) {
  async function saveFile(): Promise<void> {
    // With a text type, some browsers append .txt to the name.
    const href = URL.createObjectURL(new Blob([await loadText()], { type: 'application/octet-stream' }));
    Object.assign(document.createElement('a'), { href, download: fileName }).click();
    setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS);
  }
  return (
    <Button onClick={saveFile}>
      <Icon icon={icon} size={14} />
      {children}
    </Button>
  );
}
