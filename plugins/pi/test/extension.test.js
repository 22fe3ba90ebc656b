import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { scratchFolder, until, watchBinary } from '../../../test-support/index.js';
import { load } from '../src/index.js';

/** As much of pi as the extension touches, in a turn that has armed a watch. */
async function pi(t) {
  const cwd = scratchFolder();
  const handlers = new Map();
  const tools = new Map();
  const sent = [];
  await load(watchBinary(), {
    on: (event, handler) => handlers.set(event, handler),
    registerTool: (tool) => tools.set(tool.name, tool),
    sendMessage: (message, options) => sent.push({ ...message, ...options }),
  });
  const emit = (event, payload) => handlers.get(event)(payload);
  t.after(() => emit('session_shutdown'));
  const call = async (name, args, signal) =>
    (await tools.get(name).execute('id', args, signal, undefined, { cwd })).content[0].text;
  await call('watch', { path: 'app.log', label: 'app', auto: false });
  return {
    emit,
    call,
    log: (line) => appendFileSync(join(cwd, 'app.log'), `${line}\n`),
    message: (index) => until('a message', () => sent[index]),
  };
}

test('a match starts a turn, and is not repeated once it is in the conversation', async (t) => {
  const { emit, log, message } = await pi(t);
  emit('agent_settled');
  log('one');
  const wake = await message(0);
  assert.ok(wake.triggerTurn);
  assert.match(wake.content, /1 line:\none\n\[watch\] .*not the user's word/);
  emit('agent_start');
  emit('message_end', { message: wake });
  emit('agent_settled');
  log('two');
  assert.match((await message(1)).content, /^\[watch app · watch-1\] 1 line:\ntwo\n/);
});

test('a wake that never entered the conversation comes again, marked', async (t) => {
  const { emit, log, message } = await pi(t);
  emit('agent_settled');
  log('one');
  await message(0);
  emit('agent_settled');
  assert.match((await message(1)).content, /^\[watch\] redelivered\n.*\none\n/);
});

test('a wait that is aborted takes no wake', async (t) => {
  const { emit, call, log, message } = await pi(t);
  const interrupt = new AbortController();
  const waiting = call('watch_wait', {}, interrupt.signal);
  interrupt.abort();
  await waiting;
  emit('agent_settled');
  log('one');
  assert.match((await message(0)).content, /\none\n/);
});

test('the model is told when its watches die with their server', async (t) => {
  const { call, message } = await pi(t);
  await call('watch', { command: 'kill -9 $PPID' }).catch(() => {});
  assert.match((await message(0)).content, /Every watch has ended.*SIGKILL/);
  assert.equal(await call('job_list', {}), '(no background jobs)');
});

test('a binary that is missing names the fix', async () => {
  await assert.rejects(load(join(scratchFolder(), 'absent'), {}), /run `watch setup` again/);
});
