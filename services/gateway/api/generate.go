// Package api is the types and the server interface generated from the OpenAPI document.
package api

//go:generate oapi-codegen -config config.yaml ../../../openapi/openapi.yaml
