package server_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/knack/knack"
	"github.com/knack/knack/model/modeltest"
	"github.com/knack/knack/server"
	"github.com/knack/knack/tool"
)

func TestAHostServesItsOwnToolsUnderItsOwnPath(t *testing.T) {
	t.Setenv("KNACK_CACHE", t.TempDir())
	t.Setenv("KNACK_EMBEDDINGS", "off")
	stock := tool.New("stock", "Counts the kettles.", func(context.Context, struct{}) (string, error) { return "12", nil })
	k, err := knack.Open(t.Context(), knack.Options{
		Data: t.TempDir(), Tools: []tool.Tool{stock}, DefaultTools: []string{"stock"},
		Model: modeltest.New(modeltest.Call("stock", struct{}{}), modeltest.Say("Twelve")),
	})
	require.NoError(t, err)
	defer k.Close()
	s, err := server.New(t.Context(), k, server.Options{Log: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	defer s.Close()
	token, err := s.Token(knack.Caller{Name: "shop", Role: "user"}, time.Hour)
	require.NoError(t, err)

	request, response := httptest.NewRequest(http.MethodPost, "/agent/api/v1/runs", strings.NewReader(`{"request": "How many kettles?"}`)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	http.StripPrefix("/agent", s).ServeHTTP(response, request)
	require.Equal(t, `["Twelve","stock",true]`, gjson.Get(response.Body.String(), "[answer,tool_calls.0.tool,tool_calls.0.allowed]").Raw, response.Body)
}
