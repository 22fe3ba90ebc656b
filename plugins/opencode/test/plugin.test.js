import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder, until, watchBinary } from '../../../test-support/index.js';
import { load } from '../src/index.js';

const LOG = { path: 'app.log', label: 'app', auto: false };
const MODEL = { providerID: 'mock', modelID: 'm' };

/** As much of opencode as the plugin touches, around the real `watch serve`. */
async function opencode(t) {
  const directory = scratchFolder();
  const host = { prompts: [], asked: [], refusesPrompts: 0, denied: undefined };
  const status = (sessionID, type) =>
    hooks.event({ event: { type: 'session.status', properties: { sessionID, status: { type } } } });
  const begin = async (sessionID, { agent, model, parts }) => {
    const message = { sessionID, agent, model, time: { created: Date.now() } };
    await hooks['chat.message']({}, { message, parts });
    await status(sessionID, 'busy');
  };
  const promptAsync = async ({ path, body }) => {
    if (host.refusesPrompts-- > 0) return { error: 'no' };
    await begin(path.id, body);
    host.prompts.push({ session: path.id, ...body, text: body.parts[0].text });
    return {};
  };
  const get = async ({ path }) => ({ data: { parentID: path.id === 'child' ? 'a' : undefined } });
  const hooks = await load(watchBinary(), { client: { session: { promptAsync, get } } });
  t.after(() => hooks.dispose());
  const ask = async ({ permission, patterns }) => {
    host.asked.push([permission, ...patterns]);
    if (permission === host.denied) throw new Error('denied');
  };
  return Object.assign(host, {
    hooks,
    say: (id, agent) => begin(id, { agent, model: MODEL, parts: [{ text: 'go' }] }),
    endTurn: (id) => status(id, 'idle'),
    call(sessionID, tool, args) {
      const abort = new AbortController().signal;
      return hooks.tool[tool].execute(args, {
        sessionID,
        directory,
        worktree: directory,
        abort,
        ask,
      });
    },
    log: (line, file = 'app.log') => appendFileSync(join(directory, file), `${line}\n`),
    prompt: (index) => until('a prompt', () => host.prompts[index]),
  });
}

async function listening(t) {
  const host = await opencode(t);
  await host.say('a', 'plan');
  await host.call('a', 'watch', LOG);
  await host.endTurn('a');
  return host;
}

test("a wake keeps the agent and the model, and says that it is not the user's", async (t) => {
  const host = await listening(t);
  host.log('one');
  const { session, agent, model, text } = await host.prompt(0);
  assert.deepEqual([session, agent, model], ['a', 'plan', MODEL]);
  assert.match(text, /^\[watch app · watch-1\] 1 line:\none\n\[watch\] .*not the user's word/);
  await host.endTurn('a');
  await host.say('a', 'build');
  await host.endTurn('a');
  host.log('two');
  assert.equal((await host.prompt(1)).agent, 'build');
  assert.doesNotMatch(host.prompts[1].text, /one\n/);
});

test('each session has its own watches, which end with it', async (t) => {
  const host = await listening(t);
  await host.say('b', 'build');
  assert.equal(await host.call('b', 'job_list', {}), '(no background jobs)');
  await host.call('b', 'watch', { path: 'other.log', auto: false });
  await host.endTurn('b');
  await host.hooks.event({ event: { type: 'session.deleted', properties: { info: { id: 'a' } } } });
  host.log('for a');
  host.log('for b', 'other.log');
  assert.equal((await host.prompt(0)).session, 'b');
});

test('a wake that opencode refused comes again', async (t) => {
  const host = await listening(t);
  host.refusesPrompts = 1;
  host.log('one');
  assert.match((await host.prompt(0)).text, /\none\n/);
});

test("a watch is under the rules of opencode's own tools", async (t) => {
  const host = await opencode(t);
  host.denied = 'bash';
  await assert.rejects(host.call('a', 'watch', { command: 'git log; true' }), /denied/);
  await host.call('a', 'watch', { path: '../outside.log' });
  assert.deepEqual(host.asked[0], ['bash', 'git log; true', 'git log', 'true']);
  assert.deepEqual(
    host.asked.slice(1).map(([permission]) => permission),
    ['external_directory', 'read'],
  );
  assert.doesNotMatch(await host.call('a', 'job_list', {}), /git/);
});

test('neither a subagent nor `opencode run` is told to end its turn', async (t) => {
  const host = await opencode(t);
  assert.match(await host.call('a', 'watch', LOG), /end your turn/);
  assert.doesNotMatch(await host.call('child', 'watch', LOG), /end your turn/);
  process.argv.push('run');
  t.after(() => process.argv.pop());
  assert.doesNotMatch(await host.call('a', 'watch', LOG), /end your turn/);
});

test('under the daemon it leaves the tools to that', async (t) => {
  process.env.WATCH_DAEMON = '1';
  t.after(() => delete process.env.WATCH_DAEMON);
  assert.deepEqual(await load(watchBinary(), {}), {});
});
