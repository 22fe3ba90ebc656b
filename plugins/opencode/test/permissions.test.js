import assert from 'node:assert/strict';
import { test } from 'node:test';
import { askToArm } from '../src/permissions.js';

test('a URL beyond this machine is under the rules for the web', async () => {
  for (const [url, expected] of [
    ['http://localhost:3000/health', []],
    ['http://localhost.example/', ['webfetch']],
    ['http://localhost:1@a.example/', ['webfetch']],
  ]) {
    const asked = [];
    await askToArm({ ready_url: url }, { ask: async (permission) => asked.push(permission) });
    assert.deepEqual(asked, expected, url);
  }
});
