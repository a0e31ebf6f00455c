module github.com/glovebox/glovebox/sdk/go

go 1.26.0

require (
	github.com/coder/websocket v1.8.16
	go.opentelemetry.io/otel/trace v1.48.0
)

require (
	github.com/cespare/xxhash/v2 v2.3.0 // indirect
	go.opentelemetry.io/otel v1.48.0 // indirect
)
