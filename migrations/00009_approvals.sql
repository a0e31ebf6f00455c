-- +goose Up
ALTER TABLE webhooks ALTER secret TYPE sealed, ALTER previous_secret TYPE sealed;
ALTER TABLE signing_keys ALTER private_key TYPE sealed;
