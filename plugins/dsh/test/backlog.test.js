import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Backlog } from '../src/backlog.js';

test('the oldest lines go first, by their size in UTF-8, and all losses are counted', () => {
  const backlog = new Backlog(10);
  backlog.append(['one', 'two'], 4);
  backlog.append(['éé'], 0);
  assert.equal(backlog.drain(), '[backlog trimmed: 5 older line(s) dropped]\ntwo\néé');
  assert.equal(backlog.drain(), '');
});

test('the newest line is kept whatever its size', () => {
  const backlog = new Backlog(4);
  backlog.append(['a long line'], 0);
  assert.equal(backlog.drain(), 'a long line');
});
