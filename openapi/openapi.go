// Package openapi holds the description of the public API, from which the server and the clients are generated.
package openapi

import _ "embed"

//go:generate go run ./bundle

// YAML is the OpenAPI 3.0 document.
//
//go:embed openapi.yaml
var YAML []byte
