// Package db is the gateway's queries. Each one that reads a tenant's objects takes the tenant.
package db

//go:generate sqlc generate
