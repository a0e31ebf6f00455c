// The JavaScript kernel. Cells run as in a browser's console, which gives them top-level await and lets them declare a
// name again. Package code of the guest daemon describes the protocol.
'use strict';

const fs = require('node:fs');
const inspector = require('node:inspector');
const { createRequire } = require('node:module');
const path = require('node:path');
const util = require('node:util');
const { Worker } = require('node:worker_threads');

const { provideImport, withoutImports } = require('./javascript-imports.js');

const STDOUT = 4;
const STDERR = 5;
const FRAME_BYTES = 4000;
const MAX_JSON_LENGTH = 1 << 20;

const [, nonce, ...options] = process.argv.splice(1);
const mark = '\x1e' + nonce;
const compile = options.includes('--typescript') ? require('./javascript-types.js').withoutTypes : (code) => code;
const pause = new Int32Array(new SharedArrayBuffer(4));

function write(descriptor, bytes) {
  for (let written = 0; written < bytes.length; ) {
    try {
      written += fs.writeSync(descriptor, bytes, written);
    } catch (error) {
      if (error.code !== 'EAGAIN') throw error;
      Atomics.wait(pause, 0, 0, 1);
    }
  }
}

function frame(descriptor, kind, payload = Buffer.alloc(0)) {
  write(descriptor, Buffer.concat([Buffer.from(mark + kind + payload.length.toString(16).padStart(4, '0')), payload]));
}

function frames(firstKind, laterKind, bytes) {
  for (let at = 0; at < bytes.length; at += FRAME_BYTES) {
    frame(STDOUT, at === 0 ? firstKind : laterKind, bytes.subarray(at, at + FRAME_BYTES));
  }
}

function send(type, content) {
  const text = JSON.stringify({ msg_type: type, content });
  frames('s', 'c', Buffer.from(text + '\n'));
}

function settle() {
  frame(STDERR, 'z');
  frame(STDOUT, 'z');
}

// Both streams go down one pipe, which keeps their order.
for (const [stream, deliver] of [
  [process.stdout, (bytes) => write(STDOUT, bytes)],
  [process.stderr, (bytes) => frames('e', 'e', bytes)],
]) {
  stream.write = (chunk, ...rest) => {
    deliver(Buffer.from(chunk, typeof rest[0] === 'string' ? rest[0] : undefined));
    if (typeof rest.at(-1) === 'function') process.nextTick(rest.at(-1));
    return true;
  };
}

// V8's own generator cannot be seeded again, and would repeat itself in every fork.
const entropy = new Uint32Array(16384);
const entropySource = fs.openSync('/dev/urandom');
let entropyLeft = 0;
Math.random = function random() {
  if (entropyLeft === 0) {
    fs.readSync(entropySource, entropy);
    entropyLeft = entropy.length;
  }
  return ((entropy[--entropyLeft] >>> 5) * 2 ** 26 + (entropy[--entropyLeft] >>> 6)) / 2 ** 53;
};

function formsOf(value) {
  const forms = { 'text/plain': util.inspect(value) };
  if (Array.isArray(value) || (value !== null && Object.getPrototypeOf(value) === Object.prototype)) {
    try {
      const text = JSON.stringify(value);
      if (text.length <= MAX_JSON_LENGTH) forms['application/json'] = JSON.parse(text);
    } catch {
      // It has a cycle or a BigInt.
    }
  }
  return forms;
}

function errorOf(thrown) {
  if (!util.types.isNativeError(thrown) && !(thrown instanceof Error)) {
    return { ename: 'Error', evalue: typeof thrown === 'string' ? thrown : util.inspect(thrown) };
  }
  const lines = String(thrown.stack).split('\n');
  const own = lines.findIndex((line) => line.includes('node:inspector') || line.includes(__filename));
  return { ename: String(thrown.name), evalue: String(thrown.message), traceback: own < 0 ? lines : lines.slice(0, own) };
}

const cellFile = path.join(process.cwd(), 'cell.js');
provideImport(cellFile);
globalThis.require = createRequire(cellFile);
globalThis.display = (forms) => {
  const encoded = Object.entries(forms).map(([type, form]) => [type, form instanceof Uint8Array ? Buffer.from(form).toString('base64') : form]);
  send('display_data', { data: Object.fromEntries(encoded) });
};

const session = new inspector.Session();
session.connect();
const post = util.promisify(session.post.bind(session));

let globalHandle;
session.post('Runtime.evaluate', { expression: 'globalThis' }, (_, { result }) => (globalHandle = result.objectId));

// valueOf turns the inspector's handle into the value itself. A session on this thread answers at once.
function valueOf({ objectId, value, unserializableValue }) {
  session.post('Runtime.callFunctionOn', {
    objectId: globalHandle,
    functionDeclaration: 'function (value) { this.__value = value; }',
    arguments: [{ objectId, value, unserializableValue }],
  });
  const found = globalThis.__value;
  delete globalThis.__value;
  return found;
}

async function evaluate(code, number) {
  const expression = `${withoutImports(compile(code))}\n//# sourceURL=cell-${number}`;
  const { result, exceptionDetails } = await post('Runtime.evaluate', { expression, replMode: true, awaitPromise: true, objectGroup: 'cell' });
  if (exceptionDetails) throw valueOf(exceptionDetails.exception ?? result);
  return { value: valueOf(result) };
}

// The listener reads in `state` the number of the running cell, and sees by the count whether this thread still answers.
const state = new Int32Array(new SharedArrayBuffer(8));
const lent = new Map();
let cells = 0;

function end(number, type, content) {
  if (Atomics.load(state, 0) !== number) return;
  if (content) send(type, content);
  for (const [name, before] of lent) {
    if (before === undefined) delete process.env[name];
    else process.env[name] = before;
  }
  lent.clear();
  session.post('Runtime.releaseObjectGroup', { objectGroup: 'cell' });
  Atomics.store(state, 0, 0);
  settle();
}

async function run(code) {
  const number = ++cells;
  Atomics.store(state, 0, number);
  try {
    const { value } = await evaluate(code, number);
    const settled = util.types.isPromise(value) ? await value : value;
    await new Promise(setImmediate); // For what the cell has left to be done at once.
    end(number, 'execute_result', settled === undefined ? undefined : { data: formsOf(settled) });
  } catch (thrown) {
    if (thrown?.code !== 'ERR_INSPECTOR_COMMAND' || !/terminated/.test(thrown.message)) end(number, 'error', errorOf(thrown));
  }
}

function obey({ kind, body }) {
  const [, name, value] = /^([^=]*)=?(.*)$/s.exec(body);
  switch (kind) {
    case 'lend':
      lent.set(name, process.env[name]);
    // Falls through.
    case 'set':
      process.env[name] = value;
      break;
    case 'unset':
      delete process.env[name];
      break;
    case 'reseed':
      entropyLeft = 0;
      break;
    case 'run':
      void run(body);
      break;
    case 'interrupt':
      Atomics.add(state, 1, 1);
      end(Number(body), 'error', { ename: 'Interrupted', evalue: 'the cell was interrupted' });
      break;
  }
}

process.on('SIGINT', () => {});
process.on('uncaughtException', (error) => console.error('Uncaught', error));

const listener = new Worker(path.join(__dirname, 'javascript-listener.js'), { workerData: state, execArgv: [] });
listener.on('message', obey);
listener.on('online', settle);
listener.on('exit', () => process.exit());
