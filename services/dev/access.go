package dev

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/glovebox/glovebox/services/internal/database"
	"github.com/glovebox/glovebox/services/internal/heartbeat"
	"github.com/glovebox/glovebox/services/internal/localdb"
)

const (
	databaseName = "glovebox"
	// servicesRole owns the database. The gateway and the scheduler sign in as it.
	servicesRole = "glovebox"
)

// gatewayRedisUser may run the rate limiter's script on that limiter's keys, and read the hosts' heartbeats.
func gatewayRedisUser(password string) localdb.RedisUser {
	rules := "~rate:* %R~" + heartbeat.Key("*") + " -@all +eval +evalsha +time +get +getrange +set +ping"
	return localdb.RedisUser{Name: "glovebox_gateway", Password: password, Rules: rules}
}

// prepareDatabase makes whatever is missing of the role and the database, and returns its owner's pool.
func prepareDatabase(ctx context.Context, server localdb.Postgres, s *secrets) (*pgxpool.Pool, error) {
	err := executeAll(ctx, server.SuperuserURL("postgres"),
		"CREATE ROLE "+servicesRole+" LOGIN CREATEROLE PASSWORD "+literal(s.ServicesPassword),
		"CREATE DATABASE "+databaseName+" OWNER "+servicesRole,
		"REVOKE ALL ON DATABASE postgres, template1, "+databaseName+" FROM PUBLIC",
	)
	if err != nil {
		return nil, fmt.Errorf("make the database: %w", err)
	}
	// Before Postgres 15, anyone may create tables in this schema.
	err = executeAll(ctx, server.SuperuserURL(databaseName),
		"REVOKE CREATE ON SCHEMA public FROM PUBLIC",
		"GRANT CREATE ON SCHEMA public TO "+servicesRole,
	)
	if err != nil {
		return nil, fmt.Errorf("close the database's schema: %w", err)
	}
	return database.Open(ctx, server.URL(servicesRole, s.ServicesPassword, databaseName))
}

// executeAll passes over a statement that would make a role or a database that exists.
func executeAll(ctx context.Context, url string, statements ...string) error {
	const duplicateObject, duplicateDatabase = "42710", "42P04"
	connection, err := pgx.Connect(ctx, url)
	if err != nil {
		return err
	}
	defer connection.Close(ctx)
	// A failed statement is logged, and some of these hold passwords.
	for _, statement := range append([]string{"SET log_min_messages = fatal"}, statements...) {
		_, err := connection.Exec(ctx, statement)
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && (refusal.Code == duplicateObject || refusal.Code == duplicateDatabase) {
			continue
		} else if err != nil {
			return err
		}
	}
	return nil
}

func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
