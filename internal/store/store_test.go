package store_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/internal/store/storetest"
	"github.com/knack/knack/skill"
)

func onBothDatabases(t *testing.T, test func(*testing.T, *store.Store)) {
	for name, open := range map[string]func(*testing.T) (*store.Store, error){
		"sqlite": func(t *testing.T) (*store.Store, error) { return store.Open(t.Context(), t.TempDir()) },
		"postgres": func(t *testing.T) (*store.Store, error) {
			return store.OpenPostgres(t.Context(), storetest.Postgres(t))
		},
	} {
		t.Run(name, func(t *testing.T) {
			db, err := open(t)
			require.NoError(t, err)
			defer db.Close()
			test(t, db)
		})
	}
}

func TestAChangeAndItsAuditEntryCommitTogetherAndStay(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db *store.Store) {
		v := store.Version{Name: "a", Version: "1.0.0", Digest: "one", Status: store.Published}
		publish := func(tx *store.Tx) error { return errors.Join(tx.Log("me", "approve", v, ""), tx.PutVersion(v)) }
		require.NoError(t, db.Write(publish))
		v.Digest = "two"
		require.ErrorContains(t, db.Write(publish), "cannot change")
		for _, statement := range []string{`DELETE FROM audit_log`, `UPDATE audit_log SET actor = 'other'`} {
			require.ErrorContains(t, db.Write(func(tx *store.Tx) error {
				_, err := tx.SQL().Exec(statement)
				return err
			}), "append-only")
		}
		entries, err := db.Log(t.Context(), "a", 9, 10)
		require.NoError(t, err)
		require.Len(t, entries, 1)
		require.Equal(t, "one", entries[0].Digest)
	})
}

func TestRunsAreFoundByWhatTheyUsed(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, db *store.Store) {
		ctx := t.Context()
		s, _ := skill.Parse("a", []skill.File{{Path: "SKILL.md", Data: "Work."}, {Path: "bytes", Data: "\x00\xff"}, {Path: "empty", Executable: true}})
		require.NoError(t, db.Write(func(tx *store.Tx) error {
			return errors.Join(
				tx.PutRun(store.Run{ID: "1", Kind: "chat", StartedAt: 1}), tx.PutRun(store.Run{ID: "2", Kind: "chat", StartedAt: 2}),
				tx.PutRun(store.Run{ID: "3", Kind: "eval", StartedAt: 3}), tx.AddRunSkill("1", s), tx.AddRunSkill("3", s),
				tx.AddEval(store.Eval{ID: "e", Digest: s.Digest, Model: "m", Verdict: "pass", Evidence: true, CreatedAt: 4}, "{}"))
		}))
		files, err := db.SkillFiles(ctx, s.Digest)
		require.NoError(t, err)
		require.Equal(t, s.Files, files)
		runs, err := db.Runs(ctx, store.RunQuery{Whole: true, Skill: "a", Limit: 9})
		require.NoError(t, err)
		require.Len(t, runs, 1)
		runs, err = db.RunsWithoutSkills(ctx, "chat", time.Unix(0, 0), 9)
		require.NoError(t, err)
		require.Equal(t, []store.Run{{ID: "2", Kind: "chat", StartedAt: 2}}, runs)
		uses, err := db.Uses(ctx, "eval", time.Unix(0, 0))
		require.NoError(t, err)
		require.Equal(t, []store.Use{{Name: "a", Digest: s.Digest, At: 1}}, uses)
		evidence, err := db.Evidence(ctx, "m")
		require.NoError(t, err)
		require.Equal(t, "pass", evidence[s.Digest].Verdict)
		evaluated, err := db.EvaluatedDigests(ctx)
		require.NoError(t, err)
		require.Equal(t, time.UnixMicro(4), evaluated[s.Digest])
	})
}
