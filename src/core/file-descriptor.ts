import { closeSync } from 'node:fs';

/** Owns an open file descriptor, so that `using` closes it. */
export class FileDescriptor implements Disposable {
  readonly fd: number;

  constructor(fd: number) {
    this.fd = fd;
  }

  [Symbol.dispose](): void {
    closeSync(this.fd);
  }
}
