/**
 * @import { Context } from '@deepseek-ai/cordis'
 * @import { Agent } from '@deepseek-ai/dsh-agent'
 * @import { CallId } from '@deepseek-ai/dsh-llm'
 * @typedef {Record<string, unknown>} WatchArguments
 */
import { randomUUID } from 'node:crypto';

/** dsh expands `{{…}}` in a section but not in a variable, and commands do contain such braces. */
const VARIABLE = 'watch_standing';
const CALL_PREFIX = 'watch-standing-';

/**
 * Whether a call of the tool is ours, for a standing watch, and not the model's.
 * @param {{callId: string}} call
 */
export function isStandingCall({ callId }) {
  return callId.startsWith(CALL_PREFIX);
}

/**
 * Arms the configured watches once for each root session, and names them in its prompt.
 * @param {Context} ctx
 * @param {WatchArguments[]} watches
 * @param {number} order The place of the section in the prompt.
 */
export function keepStandingWatches(ctx, watches, order) {
  /** @type {WeakMap<Agent, Promise<string>>} */
  const sections = new WeakMap();
  /** @param {Agent} agent */
  const adopt = (agent) => {
    if (sections.has(agent) || !isRoot(ctx, agent)) return;
    sections.set(agent, armAll(ctx, agent, watches));
  };
  ctx.on('agent/created', ({ agent }) => adopt(agent));
  // Sessions that are already open when the plugin loads, as after a change to its config.
  for (const agent of ctx.agents.roots()) adopt(agent);

  ctx.systemPrompt.variable(VARIABLE, () => '');
  ctx.systemPrompt.section({ name: 'watch:standing', order, text: `{{${VARIABLE}}}` });
  // Waiting here means that even the first request tells the truth about what is armed.
  ctx.on('system-prompt/assemble', async (assembly, { agent }, next) => {
    assembly.variables[VARIABLE] = (agent && (await sections.get(agent))) ?? '';
    return next();
  });
}

/**
 * A resumed subagent has no live parent, so only its header gives it away.
 * @param {Context} ctx
 * @param {Agent} agent
 */
function isRoot(ctx, agent) {
  return agent.session.header.origin !== 'subagent' && ctx.agents.roots().includes(agent);
}

/**
 * Resolves with the text of the section.
 * @param {Context} ctx
 * @param {Agent} agent
 * @param {WatchArguments[]} watches
 */
async function armAll(ctx, agent, watches) {
  const lines = ['Standing watches of this session. Do not arm again those that are armed.'];
  for (const watch of watches) {
    const name = watch.label ?? watch.command ?? watch.path ?? watch.glob ?? 'wait';
    try {
      lines.push(`- ${name}: ${await arm(ctx, agent, watch)}`);
    } catch (error) {
      const cause = /** @type {Error} */ (error).message;
      ctx.logger.warn(`watch: standing watch ${name} failed to arm: ${cause}`);
      lines.push(`- ${name}: failed to arm, so tell the user: ${cause}`);
    }
  }
  return lines.join('\n');
}

/**
 * Goes through the tool registry, so that the guards and approvals of a model's call apply.
 * @param {Context} ctx
 * @param {Agent} agent
 * @param {WatchArguments} watch
 */
async function arm(ctx, agent, watch) {
  const callId = /** @type {CallId} */ (`${CALL_PREFIX}${randomUUID()}`);
  // Up to 0.2.0 dsh takes one call and returns its result. From 0.2.1 it takes `calls`, as a model
  // writes them, and returns `results`. Each ignores the other's fields.
  const request = {
    callId,
    name: 'watch',
    arguments: watch,
    calls: [{ type: 'tool-call', id: callId, name: 'watch', arguments: JSON.stringify(watch) }],
    agent,
    signal: new AbortController().signal,
  };
  const outcome = await ctx.tools.execute(request);
  /** @type {typeof outcome} */
  const result = Reflect.get(outcome, 'results')?.[0].result ?? outcome;
  if (result.isError) throw new Error(result.error.message);
  return /** @type {{text: string}} */ (result.value).text;
}
