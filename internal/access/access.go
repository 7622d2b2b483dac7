// Package access says who a server's caller is, and what their role lets them do.
package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/internal/store"
)

// The roles. Each may do all that those before it may.
const (
	Viewer   = "viewer"   // reads and searches skills
	User     = "user"     // runs requests and flows
	Author   = "author"   // reads versions and evals
	Reviewer = "reviewer" // approves drafts
	Admin    = "admin"
)

// Roles lists them, the least first.
var Roles = []string{Viewer, User, Author, Reviewer, Admin}

// DefaultLifetime is how long a token lasts.
const DefaultLifetime = 90 * 24 * time.Hour

// ErrUnknown means that a token is unknown, expired or revoked. It does not say which.
var ErrUnknown = errors.New("the token is unknown, expired or revoked")

// Has reports whether a caller's role is at least some role.
func Has(caller policy.Caller, role string) bool {
	return slices.Index(Roles, caller.Role) >= slices.Index(Roles, role)
}

// Token describes a credential.
type Token struct {
	// Secret is set only when the token is made: it cannot be had again.
	Secret    string    `json:"token,omitempty"`
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Role      string    `json:"role"`
	Groups    []string  `json:"groups"`
	ExpiresAt time.Time `json:"expires_at"`
	Revoked   bool      `json:"revoked"`
}

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// Issue makes a token. Tokens with one name are one user; with no name, it is a user of its own.
func Issue(db *store.Store, caller policy.Caller, lifetime time.Duration) (Token, error) {
	if !slices.Contains(Roles, caller.Role) || lifetime <= 0 {
		return Token{}, fmt.Errorf("a token needs a lifetime, and one of the roles %s", strings.Join(Roles, ", "))
	}
	id := store.NewID()
	t := Token{
		Secret: "knack_" + rand.Text(), ID: id, Name: cmp.Or(strings.TrimSpace(caller.Name), "token-"+id), Role: caller.Role,
		Groups: append([]string{}, caller.Groups...), ExpiresAt: time.Now().Add(lifetime).UTC(),
	}
	groups, _ := json.Marshal(t.Groups) // strings always encode
	return t, db.Write(func(tx *store.Tx) error {
		return tx.AddToken(store.Token{ID: id, Hash: hash(t.Secret), Name: t.Name, Role: t.Role, Groups: string(groups), ExpiresAt: t.ExpiresAt.UnixMicro()})
	})
}

func describe(row store.Token) (Token, error) {
	t := Token{ID: row.ID, Name: row.Name, Role: row.Role, ExpiresAt: time.UnixMicro(row.ExpiresAt).UTC(), Revoked: row.Revoked}
	err := json.Unmarshal([]byte(row.Groups), &t.Groups)
	return t, err
}

// List describes every token.
func List(ctx context.Context, db *store.Store) ([]Token, error) {
	rows, err := db.Tokens(ctx)
	tokens := make([]Token, len(rows))
	for i := 0; i < len(rows) && err == nil; i++ {
		tokens[i], err = describe(rows[i])
	}
	return tokens, err
}

// Identify returns the holder of a token. It asks the database each time, so that a revocation counts at once on every replica.
func Identify(ctx context.Context, db *store.Store, secret string) (policy.Caller, error) {
	row, err := db.Token(ctx, hash(secret))
	if errors.Is(err, store.ErrNotFound) || err == nil && (row.Revoked || row.ExpiresAt < time.Now().UnixMicro()) {
		return policy.Caller{}, ErrUnknown
	}
	if err != nil {
		return policy.Caller{}, err
	}
	t, err := describe(row)
	return policy.Caller{Name: t.Name, Role: t.Role, Groups: t.Groups}, err
}
