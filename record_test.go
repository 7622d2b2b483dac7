package knack_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/knack/knack"
	"github.com/knack/knack/model"
	"github.com/knack/knack/model/modeltest"
)

func TestEventsAreStoredBeforeTheyAreShown(t *testing.T) {
	f := newFixture(t, knack.Options{}, modeltest.Call("list_files", nil), modeltest.Say("There are no files."))
	f.addSkill("invoices", invoiceDescription, "BODY")
	var id, text string
	var shown []knack.Event
	result := f.run(knack.Request{Text: invoiceRequest, OnEvent: func(e knack.Event) {
		id += e.Run
		record, err := f.Record(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, e.Type, record.Events[e.Seq-1].Type)
		if shown = append(shown, e); e.Type == knack.EventText {
			text += e.Text
		}
	}})

	require.Equal(t, result.Answer, text)
	record, err := f.Record(t.Context(), result.ID)
	require.NoError(t, err)
	require.Equal(t, result, record.Result)
	require.Len(t, record.Events, len(shown))
	require.Equal(t, "invoices", record.Route.Candidates[0].Name)
	require.NotEmpty(t, record.Skills[0].Digest)
	require.Positive(t, record.Usage.OutputTokens)
}

func TestReasoningGoesBackAfterARestart(t *testing.T) {
	signed := modeltest.Say("One.")
	signed.Reply.Message.Native = &model.Native{Format: "test", Data: []byte(`{"signature":"abc"}`)}
	f := newFixture(t, knack.Options{}, signed, modeltest.Say("Two."))
	session := f.run(knack.Request{Text: "hello"}).Session
	f.restart()
	f.run(knack.Request{Text: "again", Session: session})
	require.Equal(t, signed.Reply.Message.Native, f.lastRequest().Messages[1].Native)
}

func TestKeysReachNoPromptAndNoFile(t *testing.T) {
	const key = "sk-test-0123456789abcdef"
	t.Setenv("OPENAI_API_KEY", key)
	f := newFixture(t, withTool(func(context.Context) (string, error) { return strings.Repeat(key, 5000), nil }),
		probe, modeltest.Fail(errors.New("bad key "+key)))
	result, err := f.Run(t.Context(), knack.Request{Text: "my key is " + key})

	require.ErrorContains(t, err, "bad key [redacted]")
	require.NotContains(t, prompt(f.lastRequest())+result.Request+result.Error, key)
	require.NoError(t, f.Close())
	require.NoError(t, filepath.WalkDir(f.options.Data, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		require.NotContains(t, string(data), key, path)
		return err
	}))
}

func TestHarnessesShareADataFolder(t *testing.T) {
	options := knack.Options{Data: t.TempDir(), Model: modeltest.New(modeltest.Func(func(req model.Request) modeltest.Step {
		return modeltest.Say(req.Messages[0].Text)
	}))}
	var all errgroup.Group
	for range 4 {
		all.Go(func() error {
			k, err := knack.Open(t.Context(), options)
			if err != nil {
				return err
			}
			var runs errgroup.Group
			for range 10 {
				runs.Go(func() error {
					result, err := k.Run(t.Context(), knack.Request{Text: "hello"})
					if err == nil {
						_, err = k.Record(t.Context(), result.ID)
					}
					return err
				})
			}
			return errors.Join(runs.Wait(), k.Close())
		})
	}
	require.NoError(t, all.Wait())
}

func TestASessionBelongsToItsCaller(t *testing.T) {
	f := newFixture(t, knack.Options{}, modeltest.Say("Hi."))
	session := f.run(knack.Request{Text: "hello", Caller: knack.Caller{Name: "first"}}).Session
	_, err := f.Run(t.Context(), knack.Request{Text: "hello", Session: session, Caller: knack.Caller{Name: "second"}})
	require.ErrorIs(t, err, knack.ErrBadRequest)
}

func TestInputsNeverReplaceEachOther(t *testing.T) {
	f := newFixture(t, knack.Options{}, modeltest.Say("Read."))
	result := f.run(knack.Request{Text: "compare", Files: []knack.File{
		{Name: "notes.txt", Content: strings.NewReader("one")}, {Name: "notes.txt", Content: strings.NewReader("two")},
	}})
	require.Contains(t, f.lastMessage().Text, "notes-2.txt")
	for name, want := range map[string]string{"notes.txt": "one", "notes-2.txt": "two"} {
		got, err := os.ReadFile(filepath.Join(result.Workspace, name))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	}
}
