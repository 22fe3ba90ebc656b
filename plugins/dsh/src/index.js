/**
 * @import { Context } from '@deepseek-ai/cordis'
 * @import { Settings } from './config.js'
 */
import { checkKeys } from './config.js';
import { JobOutputs } from './job-output.js';
import { Owners } from './owners.js';
import { keepStandingWatches } from './standing.js';
import { guidance, watchTool } from './tool.js';

export { Config } from './config.js';
export const name = 'watch';
// `jobs` is looked up at each call instead: listed here, its absence would hide the tool in silence.
export const inject = ['agents', 'subprocess', 'systemPrompt', 'tools'];

/** Just after dsh's own section on background jobs, which is 106 or 1600 by version. */
const SECTION_ORDER = 1610;

/**
 * @param {Context} ctx
 * @param {Settings} settings
 */
export function apply(ctx, settings) {
  checkKeys(settings);
  const owners = new Owners(ctx, settings);
  ctx.effect(() => () => owners.closeAll());

  ctx.on('agent/status', ({ agent }) => owners.find(agent)?.mailbox.statusChanged());
  ctx.on('agent/inbox/claimed', ({ agent, message }) =>
    owners.find(agent)?.mailbox.claimed(message),
  );
  ctx.on('agent/inbox/discarded', ({ agent, message }) => {
    owners.find(agent)?.mailbox.discarded(message);
  });
  ctx.on('agent/disposed', ({ agent }) => void owners.find(agent)?.close('its agent ended'));
  ctx.on('tools/result', (call, result) => {
    if (call.name !== 'job_output' || !call.agent || result.isError) return;
    owners.find(call.agent)?.outputWasRead(/** @type {{job_id: string}} */ (call.arguments).job_id);
  });

  ctx.tools.register(watchTool(ctx, owners, new JobOutputs(ctx)));
  ctx.systemPrompt.section({
    name: 'tool:watch',
    order: SECTION_ORDER,
    text: ({ agent }) => guidance(ctx, agent),
  });
  if (settings.autoArm.length > 0) keepStandingWatches(ctx, settings.autoArm, SECTION_ORDER + 1);
}
