package store

import (
	"context"
	"errors"
	"fmt"
)

// FileName is the name of the SQLite database in a data folder.
const FileName = "knack.db"

// CopyTo writes a consistent copy of a SQLite database to a new file.
func (s *Store) CopyTo(ctx context.Context, path string) error {
	if s.writer.postgres {
		return errors.New("the data is in PostgreSQL: back it up with pg_dump")
	}
	_, err := s.writer.db.ExecContext(ctx, `VACUUM INTO $1`, path)
	return err
}

// Check reads the whole of a SQLite database, and reports damage.
func (s *Store) Check(ctx context.Context) error {
	var finding string
	if err := s.reader.GetContext(ctx, &finding, `PRAGMA quick_check(1)`); err != nil || finding != "ok" {
		return errors.Join(fmt.Errorf("the database is damaged: %s", finding), err)
	}
	return nil
}

// MoveWorkspaces points the sessions whose workspaces start with one path at another.
func (t *Tx) MoveWorkspaces(from, to string) error {
	_, err := t.exec(`UPDATE sessions SET workspace = $2 || substr(workspace, length($1) + 1)
		WHERE substr(workspace, 1, length($1)) = $1`, from, to)
	return err
}
