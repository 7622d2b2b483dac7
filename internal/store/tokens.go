package store

import (
	"context"
	"fmt"
)

// Token is the record of one credential.
type Token struct {
	ID        string `db:"id"`
	Hash      string `db:"hash"`
	Name      string `db:"name"`
	Role      string `db:"role"`
	Groups    string `db:"member_of"` // JSON
	ExpiresAt int64  `db:"expires_at"`
	Revoked   bool   `db:"revoked"`
}

// AddToken keeps a new token.
func (t *Tx) AddToken(k Token) error {
	_, err := t.exec(`INSERT INTO tokens (id, hash, name, role, member_of, expires_at, revoked) VALUES ($1, $2, $3, $4, $5, $6, FALSE)`,
		k.ID, k.Hash, k.Name, k.Role, k.Groups, k.ExpiresAt)
	return err
}

// RevokeToken ends a token.
func (t *Tx) RevokeToken(id string) error {
	changed, err := t.exec(`UPDATE tokens SET revoked = TRUE WHERE id = $1`, id)
	if err == nil && changed == 0 {
		err = fmt.Errorf("token %s: %w", id, ErrNotFound)
	}
	return err
}

// Token returns the token with a hash.
func (s *Store) Token(ctx context.Context, hash string) (k Token, err error) {
	err = s.get(ctx, &k, "token", `SELECT * FROM tokens WHERE hash = $1`, hash)
	return k, err
}

// Tokens returns every token, oldest first.
func (s *Store) Tokens(ctx context.Context) (all []Token, err error) {
	err = s.reader.SelectContext(ctx, &all, `SELECT * FROM tokens ORDER BY id`)
	return all, err
}
