// Command adkserver answers requests with ADK Go: skills preloaded, sessions in
// memory, connections reused. Its arguments are the skills and the model's URL.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	"google.golang.org/adk/v2/agent"
	"google.golang.org/adk/v2/agent/llmagent"
	"google.golang.org/adk/v2/model/openaimodel"
	"google.golang.org/adk/v2/runner"
	"google.golang.org/adk/v2/tool"
	"google.golang.org/adk/v2/tool/skilltoolset"
	"google.golang.org/adk/v2/tool/skilltoolset/skill"
	"google.golang.org/genai"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	model, err := openaimodel.NewModel(ctx, "m", &openaimodel.ClientConfig{
		APIKey: "none", BaseURL: os.Args[2], HTTPClient: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}},
	})
	check(err)
	source, _, err := skill.WithCompletePreloadSource(ctx, skill.NewFileSystemSource(os.DirFS(os.Args[1])))
	check(err)
	skills, err := skilltoolset.New(ctx, skilltoolset.Config{Source: source})
	check(err)
	a, err := llmagent.New(llmagent.Config{Name: "agent", Model: model, Toolsets: []tool.Toolset{skills}})
	check(err)
	adk, err := runner.NewInMemory("bench", a)
	check(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Printf(`{"url": "http://%s"}`, listener.Addr())
	check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in struct{ Request string }
		check(json.NewDecoder(r.Body).Decode(&in))
		var answer string
		for e, err := range adk.Run(r.Context(), "user", rand.Text(), genai.NewContentFromText(in.Request, genai.RoleUser), agent.RunConfig{}) {
			if check(err); e.Content != nil && len(e.Content.Parts) > 0 {
				answer = e.Content.Parts[0].Text
			}
		}
		check(json.NewEncoder(w).Encode(map[string]string{"answer": answer}))
	})))
}
