// Reads the daemon's records on a thread of its own, from which a cell that never yields can still be stopped.
'use strict';

const inspector = require('node:inspector');
const net = require('node:net');
const { parentPort, workerData: state } = require('node:worker_threads');

const REQUESTS = 3;
const PATIENCE_MS = 200;

function interrupt(number) {
  const answers = Atomics.load(state, 1);
  setTimeout(() => {
    if (Atomics.load(state, 0) !== number || Atomics.load(state, 1) !== answers) return;
    const session = new inspector.Session();
    session.connectToMainThread();
    session.post('Runtime.terminateExecution', () => session.disconnect());
  }, PATIENCE_MS);
}

let pending = Buffer.alloc(0);
const requests = new net.Socket({ fd: REQUESTS, readable: true, writable: false });
requests.on('end', () => process.exit());
requests.on('data', (data) => {
  pending = Buffer.concat([pending, data]);
  for (let start; (start = pending.indexOf('\n') + 1) > 0; ) {
    const [kind, size] = pending.toString('utf8', 0, start).split(' ');
    const end = start + Number(size);
    if (pending.length < end) return;
    const body = pending.toString('utf8', start, end);
    pending = pending.subarray(end);
    if (kind === 'interrupt') interrupt(Number(body));
    parentPort.postMessage({ kind, body });
  }
});
