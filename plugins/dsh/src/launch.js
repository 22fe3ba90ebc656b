/**
 * Starts a watched command the way dsh's `bash` tool would start it at this moment.
 *
 * @import { Context } from '@deepseek-ai/cordis'
 * @import { Agent } from '@deepseek-ai/dsh-agent'
 * @import { ToolExecution } from '@deepseek-ai/dsh-tools'
 */
import { scrubbedParentEnv } from '@deepseek-ai/dsh-subprocess';

const PLAIN_OUTPUT = { NO_COLOR: '1', TERM: 'dumb', PAGER: 'cat', GIT_PAGER: 'cat' };

/**
 * Where the relative paths of an agent's calls start. From dsh 0.2.1 a session can change that.
 * @param {Context} ctx
 * @param {Agent} agent
 * @param {AbortSignal} signal
 * @returns {Promise<string>}
 */
export async function sessionFolder(ctx, agent, signal) {
  const current = await ctx.get('workingDirectory')?.ensure(agent, signal);
  return current ?? agent.session.header.cwd ?? process.cwd();
}

/**
 * The fields of an `arm` request that say how to run `command`.
 * @param {Context} ctx
 * @param {string} command
 * @param {ToolExecution & {agent: Agent}} call
 */
export async function commandLaunch(ctx, command, call) {
  return {
    watch: { command: await confine(ctx, ['bash', '-c', command], call.agent) },
    target: command,
    env: { ...scrubbedParentEnv(), ...PLAIN_OUTPUT, ...ctx.get('shellEnv')?.collect(call) },
  };
}

/**
 * @param {Context} ctx
 * @param {string[]} argv
 * @param {Agent} agent
 */
async function confine(ctx, argv, agent) {
  const policy = ctx.get('sandboxPolicy')?.resolve({ session: agent.session });
  const mode = policy?.mode ?? ctx.get('shell')?.sandboxMode;
  if (mode === undefined || mode === 'danger-full-access') return argv;
  const sandbox = ctx.get('sandbox');
  if (!policy || !sandbox) {
    throw new Error(
      `this session runs commands in the ${mode} sandbox, which watch cannot reach; load ` +
        '@deepseek-ai/dsh-sandbox-local and @deepseek-ai/dsh-sandbox-policy',
    );
  }
  return (await sandbox.confine(argv, { ...policy, mode })).argv;
}
