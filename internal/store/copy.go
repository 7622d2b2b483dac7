package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jmoiron/sqlx"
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

// CopyInto copies a SQLite database, as it is at one moment, into a PostgreSQL one
// that holds no data. It returns the number of rows. If it fails, nothing is copied.
func (s *Store) CopyInto(ctx context.Context, target *Store) (copied int, err error) {
	if s.writer.postgres {
		return 0, errors.New("the data is in PostgreSQL already")
	}
	moment, err := s.reader.BeginTxx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer moment.Rollback() //nolint:errcheck // it only reads
	// In the order of creation, a table follows those that it refers to. Queued flows get new jobs from the first worker.
	var tables []string
	if err := moment.SelectContext(ctx, &tables, `SELECT name FROM sqlite_master WHERE type = 'table'
		AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'goose%' AND name NOT LIKE 'river%' ORDER BY rowid`); err != nil {
		return 0, err
	}
	err = target.Write(func(tx *Tx) error {
		copied = 0
		for _, table := range tables {
			n, err := tx.fill(ctx, table, moment)
			if copied += n; err != nil {
				return fmt.Errorf("copy the table %s: %w", table, err)
			}
		}
		return nil
	})
	return copied, err
}

func (t *Tx) fill(ctx context.Context, table string, from *sqlx.Tx) (copied int, err error) {
	var used bool
	if err := t.tx.GetContext(ctx, &used, `SELECT EXISTS (SELECT 1 FROM `+table+`)`); err != nil || used {
		return 0, cmp.Or(err, errors.New("the target holds data already"))
	}
	rows, err := from.QueryxContext(ctx, `SELECT * FROM `+table)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	if err != nil {
		return 0, err
	}
	insert := t.tx.Rebind(`INSERT INTO ` + table + ` VALUES (?` + strings.Repeat(", ?", len(columns)-1) + `)`)
	for ; rows.Next(); copied++ {
		values, err := rows.SliceScan()
		if err != nil {
			return 0, err
		}
		for i, column := range columns {
			switch column.DatabaseTypeName() {
			case "BOOLEAN": // SQLite keeps these as numbers
				values[i] = values[i] == int64(1) || values[i] == true
			case "BYTEA": // and reads these as text, bytes or nil bytes
				values[i] = fmt.Appendf([]byte{}, "%s", values[i])
			}
		}
		if _, err := t.exec(insert, values...); err != nil {
			return 0, err
		}
	}
	return copied, rows.Err()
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
