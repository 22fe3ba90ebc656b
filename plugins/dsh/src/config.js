import z from '@deepseek-ai/schemastery';
import { DEFAULT_BINARY } from './default-binary.js';

/** @typedef {ReturnType<typeof Config>} Settings */

/** Every key but `binary` is dsh-watch's, with its default, but that `defaultMaxEvents` has none. */
export const Config = z.object({
  binary: z.string().default(DEFAULT_BINARY),
  pollIntervalMs: z.natural().min(50).default(300),
  maxNoticeBytes: z.natural().min(256).default(4096),
  maxConsecutiveWakes: z.natural().default(3),
  wakeRefillMs: z.natural().default(60_000),
  defaultMaxEvents: z.natural(),
  maxListenersPerOwner: z.natural().min(1).default(8),
  backlogBytes: z.natural().min(1024).default(65_536),
  autoArm: z.array(z.dict(z.any())).default([]),
});

const DEFAULT_MAX_WAKE_BYTES = 16_384;

/**
 * The schema lets unknown keys through, and a misspelt one would fall back to its default unseen.
 * @param {Settings} settings
 */
export function checkKeys(settings) {
  const known = Object.keys(Config.dict ?? {});
  const unknown = Object.keys(settings).find((key) => !known.includes(key));
  if (unknown) throw new Error(`watch: unknown config key ${unknown}; use ${known.join(', ')}`);
}

/**
 * The command line of the `watch serve` that enforces these settings.
 * @param {Settings} settings
 */
export function serveCommand(settings) {
  const limits = {
    window: `${settings.pollIntervalMs}ms`,
    'max-notice-bytes': settings.maxNoticeBytes,
    // No key sets this cap, so it grows to leave room for a notice of any configured size.
    'max-wake-bytes': Math.max(DEFAULT_MAX_WAKE_BYTES, 2 * settings.maxNoticeBytes),
    'backlog-bytes': settings.backlogBytes,
    wakes: settings.maxConsecutiveWakes,
    'wake-refill': `${settings.wakeRefillMs}ms`,
    'max-events': settings.defaultMaxEvents,
    'max-watches': settings.maxListenersPerOwner,
  };
  const flags = Object.entries(limits)
    .filter(([, value]) => value !== undefined)
    .map(([flag, value]) => `--${flag}=${value}`);
  return [settings.binary, 'serve', ...flags];
}
