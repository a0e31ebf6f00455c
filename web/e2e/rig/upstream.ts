import { once } from 'node:events'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'

/** The test stack's resolver gives this address for every name below example.com, and lets sandboxes reach it. */
const openAddress = '127.0.0.77'

export interface Upstream {
  port: number
  /** Its own address, for a webhook or another origin's page. */
  url: string
  received: { method: string; path: string; body: string }[]
  close: () => void
}

/** Starts an HTTP server that answers every request with "hello". */
export async function startUpstream(address = openAddress): Promise<Upstream> {
  const received: Upstream['received'] = []
  const server = createServer((request, response) => {
    let body = ''
    request.on('data', (chunk) => (body += chunk))
    request.on('end', () => {
      received.push({ method: request.method ?? '', path: request.url ?? '', body })
      response.end('hello')
    })
  })
  await once(server.listen(0, address), 'listening')
  const { port } = server.address() as AddressInfo
  return { port, url: `http://${address}:${port}`, received, close: () => server.close().closeAllConnections() }
}
