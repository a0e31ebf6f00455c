// Package glovebox is the client of Glovebox, which gives AI agents isolated Linux machines.
//
// [NewClient] reads GLOVEBOX_URL and GLOVEBOX_API_KEY. [Client.Create] returns a [Sandbox], which runs commands, moves
// files and forks. [API] has every route of the REST API.
//
// A request is repeated only where that cannot do its work twice. Errors are matched with errors.Is against an
// [ErrorCode]. Fields and values that this version does not know are no error.
package glovebox

//go:generate oapi-codegen -config generate/config.yaml ../../openapi/openapi.yaml
