// e2e/first-use.spec.ts takes each of these from the page and runs it.

export const curl = String.raw`api() { curl -sS -H "Authorization: Bearer $GLOVEBOX_API_KEY" "$GLOVEBOX_URL/v1/$1" -d "$2"; }

id=$(api sandboxes '{}' | jq -r .id)
api sandboxes/$id/exec '{"command": "echo Hello from $(uname)"}' | jq -j .stdout`

export const python = `from glovebox import Sandbox

sandbox = Sandbox.create()
print(sandbox.run("echo Hello from $(uname)").stdout, end="")`

export const go = `package main

import (
	"context"
	"fmt"
	"log"

	glovebox "github.com/glovebox/glovebox/sdk/go"
)

func main() {
	ctx := context.Background()
	client, err := glovebox.NewClient()
	if err != nil {
		log.Fatal(err)
	}
	sandbox, err := client.Create(ctx, glovebox.CreateSandboxRequest{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := sandbox.Run(ctx, "echo Hello from $(uname)")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Stdout)
}`

export function environment(key: string): string {
  return `export GLOVEBOX_URL='${location.origin}'\nexport GLOVEBOX_API_KEY='${key}'`
}

export function mcp(key: string): string {
  const glovebox = { type: 'http', url: `${location.origin}/mcp`, headers: { Authorization: `Bearer ${key}` } }
  return JSON.stringify({ mcpServers: { glovebox } }, null, 2)
}
