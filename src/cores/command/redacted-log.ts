// The supervisor keeps a copy of its program's output without the secrets. Only it knows their values for certain: the
// API may have been given none, and they may have been rotated since.
import { rename, stat, writeFile } from 'node:fs/promises';
import { redactOutput, type Variables } from './messages.js';
import { readLog, redactedPath } from './output.js';

const MIN_PAUSE_MS = 1000;

export class RedactedLog {
  private writing = Promise.resolve();
  private copied = '';
  private checkedAt = 0;

  constructor(
    private readonly path: string,
    private readonly secrets: Variables,
  ) {}

  async updateIfDue(): Promise<void> {
    if (performance.now() >= this.checkedAt + MIN_PAUSE_MS) await this.update();
  }

  /** It never rejects, because the program must be supervised even if the disk is full. */
  update(): Promise<void> {
    this.checkedAt = performance.now();
    return (this.writing = this.writing.then(() => this.copy()).catch(() => undefined));
  }

  private async copy(): Promise<void> {
    const { size, mtimeMs } = await stat(this.path);
    const revision = `${size} ${mtimeMs}`;
    if (revision === this.copied) return;
    const target = redactedPath(this.path);
    await writeFile(`${target}.draft`, redactOutput((await readLog(this.path)) ?? '', this.secrets), { mode: 0o600 });
    await rename(`${target}.draft`, target);
    this.copied = revision;
  }
}
