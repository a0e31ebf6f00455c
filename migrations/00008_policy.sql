-- +goose Up
-- What package keyring has encrypted. Rotation finds every column of this type.
CREATE DOMAIN sealed AS bytea CHECK (octet_length(VALUE) >= 97);
