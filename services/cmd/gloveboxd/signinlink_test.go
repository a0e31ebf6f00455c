package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnOperatorGetsTheFirstSignInLink(t *testing.T) {
	o := newOperator(t)
	o.sql(o.superuser, "ALTER ROLE "+o.role+" CREATEROLE")
	o.run("init")
	const link = `^https://example\.com/app/sign-in#link=gbo_[0-9a-f]{40}\n$`
	assert.Contains(t, o.refused("sign-in-link a@example.com"), "add --create-admin")
	assert.Regexp(t, link, o.run("sign-in-link A@example.com --create-admin --public-url https://example.com/"))
	assert.Regexp(t, link, o.run("sign-in-link a@example.com --public-url https://example.com"))
	assert.Equal(t, 1, o.count("sign_in_links JOIN users ON id = user_id WHERE admin AND email = 'a@example.com'"))
	assert.Equal(t, 3, o.count("audit_events WHERE action LIKE 'user.create%'"))

	o.sql(o.pool, "INSERT INTO users (id, email, name, verified) VALUES ('b', 'b@example.com', '', false)")
	assert.Contains(t, o.refused("sign-in-link b@example.com --create-admin"), "no admin")
	assert.Contains(t, o.refused("sign-in-link nobody --create-admin"), "not an email address")
	assert.Contains(t, o.refused("sign-in-link a@example.com --public-url example.com"), "--public-url")
	assert.Equal(t, 1, o.count("users WHERE admin"))
}
