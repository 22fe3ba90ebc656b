/** What the JavaScript tests of the plugin and the recipes share. */
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = 30_000;

// Removed only at exit, when no child of a test can still be writing there.
const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'watch-js-')));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

export function scratchFolder() {
  return mkdtempSync(join(scratch, 't'));
}

export function watchBinary() {
  const path = process.env.WATCH_BINARY;
  if (!path) throw new Error('set WATCH_BINARY to a built watch, such as target/debug/watch');
  return resolve(path);
}

/** Resolves with the first truthy value of `condition`. */
export async function until(what, condition) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const value = await condition();
    if (value) return value;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(10);
  }
}
