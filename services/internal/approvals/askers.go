package approvals

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// partyOf names who holds a credential. A token and all below it are one party, since its holder can make any of them.
// The key or user above it is another: that is the one who gave an agent little, and is asked for more.
func partyOf(who auth.Principal) string {
	if len(who.Delegators) > 1 {
		return who.Delegators[1]
	}
	return who.Actor
}

// sharedParty finds a party that asked for the approval $1, and that is, or made, one of the parties $2.
const sharedParty = `WITH RECURSIVE
	approval AS (SELECT * FROM approvals WHERE id = $1),
	-- All who may have started code that tripped a rule.
	runs AS (
		SELECT coalesce((e.delegators || e.actor)[2], e.actor) AS party, e.time, e.action NOT IN ('process.stdin', 'terminal.attach') AS starts
		FROM approval a JOIN audit_events e ON e.sandbox_id = a.sandbox_id AND e.sandbox_id <> '' AND e.tenant_id = a.tenant_id
		WHERE a.tripped_at IS NOT NULL AND e.outcome <> 'refused'
		  AND e.action IN ('command.exec', 'code.run', 'process.start', 'process.stdin', 'terminal.create', 'terminal.attach')
		UNION ALL SELECT coalesce((t.delegators || t.actor)[2], s.created_by), s.created_at, true
		FROM approval a JOIN sandboxes s ON s.id = a.sandbox_id LEFT JOIN tokens t ON t.id = split_part(s.created_by, ':', 2)
		WHERE a.tripped_at IS NOT NULL),
	-- Any token among them could have left code waiting. Barring keys and users as widely would gain nothing, since they
	-- can run code through a token, and would shut out whoever set the sandbox up for an agent.
	runners AS (
		SELECT party FROM runs WHERE party LIKE 'token:%'
		UNION (SELECT party FROM runs, approval WHERE starts AND time <= tripped_at ORDER BY time DESC LIMIT 1)),
	-- A rotated key has the same holder as the one before.
	asking (party) AS (
		(SELECT unnest(askers) FROM approval UNION SELECT party FROM runners)
		UNION SELECT 'key:' || k.id FROM asking JOIN api_keys k ON k.replaced_by = split_part(party, ':', 2)),
	deciding (party) AS (
		SELECT unnest($2::text[])
		UNION SELECT maker.party FROM deciding d, LATERAL (
			SELECT created_by FROM api_keys WHERE id = split_part(d.party, ':', 2)
			UNION ALL SELECT 'key:' || id FROM api_keys WHERE replaced_by = split_part(d.party, ':', 2)
			-- A program that invites an address can sign up under it.
			UNION ALL SELECT invited_by FROM users WHERE id = split_part(d.party, ':', 2) AND NOT verified AND invited_by LIKE 'key:%'
		) maker (party))
	SELECT party FROM asking JOIN deciding USING (party) LIMIT 1`

// requireOutsider refuses a caller who asked, or whose credential comes from one who did.
func requireOutsider(ctx context.Context, tx pgx.Tx, who auth.Principal, id string) error {
	parties := []string{partyOf(who)}
	if len(who.Delegators) > 0 {
		parties = append(parties, who.Delegators[0])
	}
	var asker string
	switch err := tx.QueryRow(ctx, sharedParty, id, parties).Scan(&asker); {
	case errors.Is(err, pgx.ErrNoRows):
		return nil
	case err != nil:
		return err
	default:
		return problem.New(problem.Forbidden,
			"the asker cannot approve: %s asked for this or ran the code that did, and your credential is that one or comes from it; "+
				"have another approver decide", asker)
	}
}
