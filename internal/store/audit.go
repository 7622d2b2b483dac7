package store

import (
	"context"
	"database/sql"
	"time"

	"github.com/pressly/goose/v3"
)

// Entry is one change to the registry.
type Entry struct {
	Seq     int64  `db:"seq"     json:"seq"`
	At      int64  `db:"at"      json:"at"`
	Actor   string `db:"actor"   json:"actor"`
	Action  string `db:"action"  json:"action"`
	Name    string `db:"name"    json:"name"`
	Version string `db:"version" json:"version"`
	Digest  string `db:"digest"  json:"digest"`
	Detail  string `db:"detail"  json:"detail,omitempty"`
}

const revision = `SELECT COALESCE(MAX(seq), 0) FROM audit_log`

// appendOnlyLog is migration 5. It is in Go, since each database writes triggers its own way.
func appendOnlyLog(dialect goose.Dialect) *goose.Migration {
	triggers := `
		CREATE TRIGGER keep_audit_entries BEFORE DELETE ON audit_log BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
		CREATE TRIGGER fix_audit_entries BEFORE UPDATE ON audit_log BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END`
	if dialect == goose.DialectPostgres {
		triggers = `
			CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'the audit log is append-only'; END $$;
			CREATE TRIGGER keep_audit_entries BEFORE UPDATE OR DELETE OR TRUNCATE ON audit_log EXECUTE FUNCTION refuse_audit_change()`
	}
	return goose.NewGoMigration(5, &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, triggers)
		return err
	}}, nil)
}

// Log appends to the audit log.
func (t *Tx) Log(actor, action string, v Version, detail string) error {
	_, err := t.exec(`INSERT INTO audit_log (seq, at, actor, action, name, version, digest, detail)
		VALUES ((`+revision+`) + 1, $1, $2, $3, $4, $5, $6, $7)`,
		time.Now().UnixMicro(), actor, action, v.Name, v.Version, v.Digest, detail)
	return err
}

// Revision returns a number that grows with each change to the registry.
func (s *Store) Revision(ctx context.Context) (seq int64, err error) {
	err = s.reader.GetContext(ctx, &seq, revision)
	return seq, err
}

// Log returns the audit log of one skill or of all, newest first. Before, if it is
// not 0, is the last seq of the previous page.
func (s *Store) Log(ctx context.Context, name string, before int64, limit int) ([]Entry, error) {
	where, args := filtered(limit, []filter{{"name = $%d", name}, {"seq < $%d", before}})
	entries := []Entry{}
	err := s.reader.SelectContext(ctx, &entries, `SELECT * FROM audit_log WHERE `+where+` ORDER BY seq DESC LIMIT $1`, args...)
	return entries, err
}
