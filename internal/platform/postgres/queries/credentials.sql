-- name: InsertCredential :exec
INSERT INTO credentials (id, host_id, purpose, hash, encryption_key_id, ciphertext) VALUES ($1, $2, $3, $4, $5, $6);

-- name: CredentialByID :one
SELECT * FROM credentials WHERE id = $1;

-- name: CredentialByHash :one
SELECT * FROM credentials WHERE hash = $1;

-- name: HostCredentials :many
SELECT * FROM credentials WHERE host_id = $1;

-- name: SigningSecrets :many
SELECT * FROM credentials WHERE host_id = $1 AND purpose = 'signing' AND (ends_at IS NULL OR ends_at > now())
ORDER BY ends_at DESC NULLS FIRST;

-- name: RetireSigningSecrets :exec
UPDATE credentials SET ends_at = $2 WHERE host_id = $1 AND purpose = 'signing' AND ends_at IS NULL;

-- name: EncryptionKeysInUse :many
SELECT DISTINCT encryption_key_id FROM credentials;

-- name: CredentialsNotUnder :many
SELECT * FROM credentials WHERE encryption_key_id <> $1 ORDER BY id LIMIT $2;

-- name: ResealCredential :exec
UPDATE credentials SET encryption_key_id = $2, ciphertext = $3 WHERE id = $1;
