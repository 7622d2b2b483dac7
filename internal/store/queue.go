package store

import (
	"context"
	"database/sql"
	"log/slog"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	"github.com/riverqueue/river/rivermigrate"
)

// QueueDriver returns River's driver for this database, with River's tables in place.
func (s *Store) QueueDriver(ctx context.Context) (riverdriver.Driver[*sql.Tx], error) {
	var driver riverdriver.Driver[*sql.Tx] = riversqlite.New(s.writer.db.DB)
	if s.writer.postgres {
		driver = riverdatabasesql.New(s.writer.db.DB)
	}
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	return driver, s.alone(ctx, func() error {
		_, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		return err
	})
}

// SQL returns the transaction itself, so that a job commits with what caused it.
func (t *Tx) SQL() *sql.Tx { return t.tx.Tx }
